// Stands for `dotenv/config`.
import dotenv from './dotenv.js';

dotenv.config();

export default {};
