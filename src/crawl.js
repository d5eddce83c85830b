// @ts-expect-error: it is the command's own, and has no declarations.
import { crawl } from 'tabwarden/crawl';
// @ts-expect-error: the command writes it.
import options from './options.json';

export default () => crawl(options);
