import { main } from 'tabwarden/test-runner';
export default () => main(OPTIONS, FILES);
