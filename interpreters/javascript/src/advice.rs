//! What to use in place of the globals and modules that scripts expect from Node or a browser.

const NETWORK: &str = "the sandbox has no network: call a tool, as in `await tool(name, args)`";
const FILES: &str = "use `read_file(path)`, `write_file(path, text)` and `list_dir(path)`";
const PROCESSES: &str = "the sandbox has no processes or threads: call a tool, and use \
    `Promise.all` to make calls at once";
const ES_MODULES: &str = "scripts and libraries are ES modules: use `import` and `export`. \
    CommonJS and Node's own modules are not here";

pub fn for_global(name: &str) -> Option<&'static str> {
    Some(match name {
        "fetch" | "XMLHttpRequest" | "WebSocket" | "EventSource" | "Request" | "Response" => {
            NETWORK
        }
        "require" | "module" | "exports" | "__dirname" | "__filename" => ES_MODULES,
        "Buffer" | "Blob" => {
            "bytes are a `Uint8Array`: use `new TextEncoder().encode(text)`, `bytes.toBase64()`, \
             `bytes.toHex()`, `Uint8Array.fromBase64(text)` and `new TextDecoder().decode(bytes)`"
        }
        "Deno" | "Bun" | "fs" => FILES,
        "Worker" => PROCESSES,
        "window" | "self" | "global" => "use `globalThis`",
        "document" | "DOMParser" => "there is no DOM: import a parser from a library folder",
        "Temporal" => "use `Date`, and `Intl.DateTimeFormat` for time zones",
        "print" => "use `console.log`",
        "sleep" => "use `await new Promise((resolve) => setTimeout(resolve, milliseconds))`",
        _ => return None,
    })
}

/// Advice for a module that belongs to Node or lives on the web. Others may be in a library.
pub fn for_module(specifier: &str) -> Option<&'static str> {
    let name = specifier.strip_prefix("node:").unwrap_or(specifier);
    Some(match name.split('/').next()? {
        "fs" => FILES,
        "http" | "https" | "http2" | "net" | "tls" | "dns" | "dgram" | "axios" => NETWORK,
        "child_process" | "worker_threads" | "cluster" => PROCESSES,
        "crypto" => "use the global `crypto`, as in `await crypto.subtle.digest('SHA-256', bytes)`",
        "url" | "querystring" => "use the globals `URL` and `URLSearchParams`",
        "timers" => for_global("sleep")?,
        "buffer" => for_global("Buffer")?,
        "path" | "os" | "util" | "assert" | "stream" | "events" | "zlib" | "process" => {
            "Node's own modules are not here"
        }
        _ if has_scheme(specifier) => "only ES modules in a library folder can be imported",
        _ => return None,
    })
}

/// Whether it is like `node:fs` or `https://…`, which no library folder can hold.
pub fn has_scheme(specifier: &str) -> bool {
    specifier.split('/').next().is_some_and(|first| first.contains(':'))
}

pub fn for_undefined(name: &str, known: impl Iterator<Item = String>) -> Option<String> {
    if let Some(advice) = for_global(name) {
        return Some(advice.into());
    }
    let (distance, closest) =
        known.map(|k| (strsim::osa_distance(name, &k), k)).min_by_key(|pair| pair.0)?;
    (distance <= name.len() / 3).then(|| format!("did you mean `{closest}`?"))
}
