// So that a config file which loads `.env` can be read. It reads no file: `process.env` comes from --set and --secret.

export const config = () => ({ parsed: {} });
export default { config };
