// What a program imports from 'playwright'.

import { lingering } from '../core/job.js';
import { playwright } from './browser.js';

lingering.isWanted = true;

export default playwright;
