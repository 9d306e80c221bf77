declare module "@litertjs/core/wasm/litert_wasm_compat_internal.js" {
  import type { LiteRt } from "@litertjs/core";

  export default function createModule(options: {
    wasmBinary: ArrayBuffer;
    printErr: (line: string) => void;
  }): Promise<LiteRt["liteRtWasm"]>;
}
