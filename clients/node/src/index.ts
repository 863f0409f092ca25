export { Hookwall } from "./client.js";
export { Denied } from "./guard.js";
export type * from "./types.js";
