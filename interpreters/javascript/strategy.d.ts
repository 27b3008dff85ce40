// The globals of a JavaScript or TypeScript strategy, for editors and for tsc.

interface CallOptions {
  /** Cancels the call, which then throws the signal's reason. */
  signal?: AbortSignal;
  /** Gives an MCP tool's result untouched. */
  raw?: boolean;
}

interface Tools {
  (args?: unknown, options?: CallOptions): Promise<any>;
  readonly [name: string]: Tools;
}

declare const input: any;
declare const tools: { readonly [name: string]: Tools };
declare function tool(name: string, args?: unknown, options?: CallOptions): Promise<any>;

declare class ToolError extends Error {
  kind: string;
  tool: string;
  maybe_applied: boolean;
  retry_after_ms: number | null;
  data: any;
}

declare function metric(name: string, value: number): void;
declare function event(name: string, data?: unknown): void;

declare function read_file(path: string, encoding: "bytes"): Uint8Array;
declare function read_file(path: string, encoding?: string): string;
declare function write_file(path: string, content: string | ArrayBuffer | ArrayBufferView): void;
declare function list_dir(path: string): string[];

declare const process: { env: Record<string, string | undefined> };
