// The `$` functions. A selector is CSS, and `iframe#id::css` looks inside a frame of the same origin.

/** The first match. Waits up to 30 s. */
declare function $(sel: string): Promise<tabwarden.ElementData>;

/** Clicks the first match with a DOM event, visible or not. Waits up to 30 s. */
declare function $click(sel: string): Promise<true>;

/** Replaces the text of a field, or of the first field inside the match. Waits up to 30 s. */
declare function $type(sel: string, text: string | number): Promise<true>;

/** The first match's trimmed text, or an attribute, `innerHTML` or `outerHTML`. Waits up to `timeoutMs` (5000). */
declare function $extract(sel: string, attr?: null, timeoutMs?: number): Promise<string>;
declare function $extract(sel: string, attr?: string | null, timeoutMs?: number): Promise<string | null>;

/** Waits up to 30 s for a match, and then sleeps for `delayMs`. With no selector it only sleeps. */
declare function $wait(sel: string | null, delayMs?: number): Promise<true>;

/** A live DOM property of the first match. Waits up to 30 s. */
declare function $check(sel: string, prop: string): Promise<any>;

/** Whether the first match becomes visible within `timeoutMs` (5000). */
declare function $exists(sel: string, timeoutMs?: number): Promise<boolean>;

/** The number of matches now. */
declare function $count(sel: string): Promise<number>;

/** Every match now. */
declare function $list(sel: string): Promise<tabwarden.ElementData[]>;

/** Whether the text, or an attribute, stops changing within `maxMs` (20000). */
declare function $waitForStable(
  sel: string,
  options?: { attr?: string; interval?: number; stableChecks?: number; maxMs?: number },
): Promise<boolean>;

/** A record for each container, from each field's first match. It does not wait. */
declare function $extractList<Fields extends tabwarden.FieldMap>(
  containerSel: string,
  fieldMap: Fields,
  options?: { allowEmpty?: boolean },
): Promise<tabwarden.Extracted<Fields>[]>;

/** A record for each container, with all of each field's matches. It does not wait. */
declare function $extractListMulti<Fields extends tabwarden.FieldMap>(
  containerSel: string,
  fieldMap: Fields,
  options?: { allowEmpty?: boolean },
): Promise<{ [Key in keyof Fields]: (string | null)[] }[]>;

/** Clicks the first `subSel` in each container, and pauses for `delayMs` (500) after each click. */
declare function $clickInList(
  containerSel: string,
  subSel: string,
  options?: { delayMs?: number },
): Promise<{ clicked: number; errors: { index: number; reason: string }[] }>;

/** Scrolls an element, or else the document. */
declare function $scrollBy(deltaY: number, sel?: string): Promise<tabwarden.Scrolled>;

/** Scrolls down by up to 15 screens, so that a feed loads more. Call it until `scrolled` is false. */
declare function $scrollToBottom(sel?: string): Promise<
  tabwarden.Scrolled & {
    prevScrollHeight: number;
    newScrollHeight: number;
    stalled: boolean;
    attempts: number;
    wheelTurns: number;
    usedFallback: boolean;
  }
>;

/** Brings the first match to the top of the viewport. */
declare function $scrollIntoView(sel: string): Promise<{ found: true }>;

/** Moves the real mouse over a match, and reads the popover that appears. */
declare function $hover(
  anchorSel: string,
  popoverSel?: string | null,
  options?: tabwarden.HoverOptions & { index?: number },
): Promise<tabwarden.Popover & { hoverDispatched: boolean; hoverReason: string | null; reason?: string }>;

/** `$extractList`, and then a hover over each anchor in each container. */
declare function $extractWithHover<Fields extends tabwarden.FieldMap>(
  containerSel: string,
  fieldMap: Fields,
  options: {
    hover: tabwarden.HoverOptions & { anchorSel: string; popoverSel?: string };
    allowEmpty?: boolean;
    containerIndex?: number;
    /** From `start` up to, but not including, `end`. */
    containerRange?: [start: number, end: number];
    maxContainers?: number;
  },
): Promise<(tabwarden.Extracted<Fields> & { hovercards: tabwarden.Hovercard[] })[]>;

/** Runs `body`, a string of statements, with `$` functions that work on a new tab, and then closes that tab. */
declare function $openTab(url: string, body: string): Promise<any>;

declare namespace tabwarden {
  /** A snapshot of an element. What the element lacks is absent. */
  interface ElementData {
    tagName: string;
    id: string;
    className: string;
    /** Trimmed, and cut to 50,000 characters. */
    textContent: string;
    value?: string | number;
    /** Absolute, as is `src`. */
    href?: string;
    src?: string;
    checked?: boolean;
    disabled?: boolean;
  }

  /** For each key of a record, a selector under its container. An empty one means the container itself. */
  type FieldMap = Record<string, string | { selector?: string; attr?: string }>;

  type Extracted<Fields> = { [Key in keyof Fields]?: string | null };

  interface Scrolled {
    /** Whether the position changed. */
    scrolled: boolean;
    prevY: number;
    newY: number;
  }

  interface HoverOptions {
    /** Default 4500. */
    timeoutMs?: number;
    /** Move the mouse away afterwards. Default true. */
    dismiss?: boolean;
  }

  interface Popover {
    /** Whether the mouse was moved. */
    hovered: boolean;
    /** The popover's outer HTML, if one appeared. */
    htmlSnippet: string | null;
    popoverSelector: string | null;
    autoDiscovered: boolean;
  }

  interface Hovercard extends Popover {
    reason: string | null;
    anchorIndex: number;
    anchorHref: string;
    anchorText: string;
  }
}
