// Hashes and random values. The values are the same in every call, as all randomness here is.

import { md5, sha1 } from "@noble/hashes/legacy.js";
import { sha256, sha512 } from "@noble/hashes/sha2.js";
import { Buffer } from "buffer";

import { complete, refuse } from "../failure.ts";
import { asBuffer, encode } from "../text.ts";

const ALGORITHMS = new Map(Object.entries({ md5, sha1, sha256, sha512 }));

class Hash {
  readonly #state: { update(bytes: Uint8Array): unknown; digest(): Uint8Array };

  constructor(name: string) {
    this.#state =
      ALGORITHMS.get(name.toLowerCase().replace("-", ""))?.create() ?? refuse(`hash with ${name}`);
  }

  update(data: string | Uint8Array, encoding?: BufferEncoding): this {
    this.#state.update(
      typeof data !== "string" ? data : encoding ? Buffer.from(data, encoding) : encode(data),
    );
    return this;
  }

  digest(encoding?: BufferEncoding): Buffer | string {
    const digest = asBuffer(this.#state.digest());
    return encoding ? digest.toString(encoding) : digest;
  }
}

complete("crypto.Hash", Hash.prototype);

const randomBytes = (length: number): Buffer =>
  Buffer.from(Array.from({ length }, () => Math.random() * 256));

export const crypto = {
  createHash: (name: string): Hash => new Hash(name),
  randomBytes,
  randomUUID: (): string =>
    randomBytes(15)
      .toString("hex")
      .replace(/(.{8})(.{4})(.{3})(.{3})(.{12})/, "$1-$2-4$3-a$4-$5"),
};
