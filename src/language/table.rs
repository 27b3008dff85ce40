//! The table of languages. docs/reference/interpreters.md says how to add one.

use super::{Interpreter, Language, Notation};

pub(super) static LANGUAGES: &[&Language] = &[
    &RHAI,
    #[cfg(feature = "python")]
    &PYTHON,
    #[cfg(feature = "javascript")]
    &JAVASCRIPT,
    #[cfg(feature = "javascript")]
    &TYPESCRIPT,
    #[cfg(test)]
    &TOY,
];

pub(crate) static RHAI: Language = Language {
    id: "rhai",
    title: "Rhai",
    extensions: &["rhai"],
    fences: &["rhai", "rust"],
    primer: include_str!("../../docs/primers/rhai.md"),
    // Models do not know Rhai.
    brief: concat!("\n\n", include_str!("../../docs/primers/rhai.md")),
    notation: Notation::Rhai,
    interpreter: &Interpreter {
        hash: include_str!("../../interpreters/rhai.wasm.sha256"),
        module: include_bytes!("../../interpreters/rhai.wasm"),
        spare_fuel: 20_000_000,
        runs_cells: false,
    },
};

#[cfg(feature = "python")]
pub(crate) static PYTHON: Language = Language {
    id: "python",
    title: "Python",
    extensions: &["py"],
    fences: &["python", "py", "python3"],
    primer: include_str!("../../docs/primers/python.md"),
    brief: "Python 3.13 with its standard library and top-level await; no network or pip. \
        Call `await tools.SERVER.NAME(arg=1)`, many at once with asyncio.gather. Values are plain \
        dicts and lists. A failed call raises ToolError; do not retry if its .maybe_applied. \
        The last expression is the output; images in it are shown.",
    notation: Notation::Python,
    interpreter: &Interpreter {
        hash: include_str!("../../interpreters/python.wasm.gz.sha256"),
        module: include_bytes!("../../interpreters/python.wasm.gz"),
        spare_fuel: 1_000_000_000,
        runs_cells: true,
    },
};

#[cfg(feature = "javascript")]
macro_rules! quickjs_brief {
    () => {
        " with top-level await; no Node modules or fetch. Call `await tools.SERVER.NAME({arg: 1})`, \
        many at once with Promise.all. A failed call throws ToolError; do not retry if its \
        .maybe_applied. `return` gives the output; images in it are shown."
    };
}

#[cfg(feature = "javascript")]
pub(crate) static JAVASCRIPT: Language = Language {
    id: "javascript",
    title: "JavaScript",
    extensions: &["js", "mjs"],
    fences: &["javascript", "js", "mjs"],
    primer: include_str!("../../docs/primers/javascript.md"),
    brief: concat!("JavaScript", quickjs_brief!()),
    notation: Notation::TypeScript,
    interpreter: &QUICKJS,
};

#[cfg(feature = "javascript")]
pub(crate) static TYPESCRIPT: Language = Language {
    id: "typescript",
    title: "TypeScript",
    extensions: &["ts"],
    fences: &["typescript", "ts", "javascript", "js"],
    // What the types add, and then all that the two languages share.
    primer: concat!(
        include_str!("../../docs/primers/typescript.md"),
        "\n",
        include_str!("../../docs/primers/javascript.md"),
    ),
    brief: concat!("TypeScript", quickjs_brief!()),
    notation: Notation::TypeScript,
    interpreter: &QUICKJS,
};

#[cfg(feature = "javascript")]
static QUICKJS: Interpreter = Interpreter {
    hash: include_str!("../../interpreters/javascript.wasm.gz.sha256"),
    module: include_bytes!("../../interpreters/javascript.wasm.gz"),
    spare_fuel: 200_000_000,
    runs_cells: true,
};

/// Shows that a row and a folder are all that a language needs.
#[cfg(test)]
static TOY: Language = Language {
    id: "toy",
    title: "Toy",
    extensions: &["toy"],
    fences: &["toy"],
    primer: include_str!("../../interpreters/toy/primer.md"),
    brief: "",
    notation: Notation::Rhai,
    interpreter: &Interpreter {
        hash: include_str!("../../interpreters/toy/toy.wat.sha256"),
        module: include_bytes!("../../interpreters/toy/toy.wat"),
        spare_fuel: 0,
        runs_cells: false,
    },
};
