// Node's `os`. It tells nothing of the machine but its kind.
import { arch, platform } from '../core/facts.js';
import { allLacking } from './lacking.js';

/** `tabwarden test` sets it, for the configs that choose their number of workers by it. */
export const machine = { cores: 1 };

export default {
  ...allLacking('os', 'freemem loadavg networkInterfaces totalmem uptime userInfo'),
  EOL: '\n',
  arch: () => arch,
  platform: () => platform,
  type: () => (platform === 'darwin' ? 'Darwin' : 'Linux'),
  release: () => '0.0.0',
  version: () => '',
  endianness: () => 'LE',
  hostname: () => 'sandbox',
  homedir: () => '/scratch',
  tmpdir: () => '/scratch',
  availableParallelism: () => machine.cores,
  cpus: () => Array.from({ length: machine.cores }, () => ({ model: 'unknown', speed: 0, times: {} })),
};
