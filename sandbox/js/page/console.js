// What a page writes to its console, and the errors that it leaves uncaught.

import { fault } from '../core/supervisor.js';
import { decoded } from './evaluate.js';
import { JSHandle } from './handles.js';
import { Happening } from './events.js';
import { encode } from './in-page.js';
import { publish } from './publish.js';

/**
 * A value of the page as text.
 * @param {any} remote CDP's `Runtime.RemoteObject`.
 * @returns {string}
 */
function previewOf({ type, subtype, value, description, preview }) {
  if (type === 'undefined') return type;
  if (value !== undefined) return String(value);
  /** @type {{ name: string, value: string }[] | undefined} */
  const fields = preview?.properties;
  if (fields && subtype === 'array') return `[${fields.map(field => field.value).join(', ')}]`;
  return fields && description === 'Object'
    ? `{${fields.map(field => `${field.name}: ${field.value}`).join(', ')}}`
    : description;
}

/** An object that was logged. The browser holds it until the page navigates. */
class LoggedObject {
  #frame;
  #remote;

  /** @param {import('./frame.js').Frame} frame @param {any} remote */
  constructor(frame, remote) {
    this.#frame = frame;
    this.#remote = remote;
  }

  async jsonValue() {
    const functionDeclaration = `function () { return (${encode})(this, () => undefined); }`;
    const params = { objectId: this.#remote.objectId, functionDeclaration, returnByValue: true };
    const commands = [{ method: 'Runtime.callFunctionOn', params }];
    const [{ result }] = await this.#frame._tab.send(commands, undefined, { frameId: this.#frame._id });
    if (result.value) return decoded(result.value);
    throw fault('NOT_CLONEABLE', `the logged object cannot be copied: ${result.description}`);
  }

  /** It is the console's to keep. */
  async dispose() {}

  toString() {
    return previewOf(this.#remote);
  }
}

export class ConsoleMessage extends Happening {
  type() {
    return this._event.type;
  }

  text() {
    return this._event.text ?? this._event.args.map(previewOf).join(' ');
  }

  args() {
    const frame = this._page._frame(this._event.frameId ?? 0);
    return this._event.args.map((/** @type {any} */ remote) => {
      if (remote.objectId) return new LoggedObject(frame, remote);
      const { type, value, unserializableValue: text } = remote;
      return new JSHandle(
        frame,
        undefined,
        !text ? value : type === 'bigint' ? BigInt(text.slice(0, -1)) : Number(text),
      );
    });
  }

  location() {
    const { url = '', lineNumber = 0, columnNumber = 0 } = this._event.stackTrace?.callFrames[0] ?? this._event;
    return { url, lineNumber, columnNumber };
  }

  timestamp() {
    return this._event.timestamp;
  }

  toString() {
    return this.text();
  }
}

/** @param {any} details CDP's `Runtime.ExceptionDetails`. */
export function pageErrorOf({ exception, text }) {
  // Of an error in a function that `evaluate` left behind, the browser gives only the console's line.
  const stack = exception ? previewOf(exception) : text.replace(/^Uncaught (\(in promise\) )?/, '');
  const [head] = stack.split(/\n\s+at /);
  const [, name = '', message = head] = ((exception ? exception.subtype === 'error' : head.includes(': ')) && /^([\w$.]+)(?:: ([^]*))?$/.exec(head)) || [];
  const own = exception?.preview?.properties.find((/** @type {any} */ field) => field.name === 'name');
  return Object.assign(new Error(message), { name: own?.value ?? name, stack });
}

export class WebError extends Happening {
  error() {
    return this._event;
  }
}

publish(LoggedObject, 'consoleMessage.args()[…]');
publish(ConsoleMessage, 'consoleMessage');
publish(WebError, 'webError');
