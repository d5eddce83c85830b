// Implemented in src/node.rs. Algorithms are named as in `sha256`, and an unknown one gives undefined.

declare const native: {
  digest(algorithm: string, data: Uint8Array): Uint8Array | undefined;
  hmac(algorithm: string, key: Uint8Array, data: Uint8Array): Uint8Array | undefined;
  pbkdf2(algorithm: string, secret: Uint8Array, salt: Uint8Array, rounds: number, length: number): Uint8Array | undefined;
  randomBytes(length: number): Uint8Array;
  /** `how` is the name of a function of Node's `zlib`. */
  convert(how: string, data: Uint8Array, level: number): Uint8Array;
};
export default native;
