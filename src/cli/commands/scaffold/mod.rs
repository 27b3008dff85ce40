//! `strategy new` and `strategy build`: starting and compiling a strategy in Rust.

mod build;
mod new;

use std::path::PathBuf;

use clap::Args;
use serde_json::json;

pub(crate) use self::build::{TARGET, has_target, rustc};
use crate::base::text::{inert, quoted};
use crate::cli::context::Context;
use crate::cli::exit::{self, Exit};
use crate::cli::terminal::{console, layout};
use crate::{Error, Result};

#[derive(Args)]
pub(crate) struct NewArgs {
    /// The folder to create, whose name is the crate's
    name: PathBuf,
}

impl NewArgs {
    pub fn execute(self, context: &Context) -> Result<Exit> {
        new::create(&self.name)?;
        let path = self.name.to_string_lossy();
        if context.json {
            console::json(&json!({ "path": path }))?;
        } else {
            let word = quoted(&path);
            console::out(layout::block(&format!(
                "created  {word}\n\n  test  (cd {word} && cargo test)\n  \
                 run   strategy run \"$(strategy build {word})\"\n"
            )))?;
        }
        Ok(Exit::Ok)
    }
}

#[derive(Args)]
#[command(
    after_help = "Building is not sandboxed: cargo runs the crate's build scripts and macros."
)]
pub(crate) struct BuildArgs {
    /// The crate's folder
    #[arg(default_value = ".")]
    dir: PathBuf,
}

impl BuildArgs {
    pub fn execute(self, context: &Context) -> Result<Exit> {
        let Some(module) = build::compile(&self.dir)? else {
            let error = Error::invalid("cargo could not build it").in_file(self.dir);
            exit::fail(&error.with_help("see cargo's messages on stderr"), context.json);
            return Ok(Exit::Failed);
        };
        let module = module.to_string_lossy();
        if context.json {
            console::json(&json!({ "module": module }))?;
        } else {
            console::out(format!("{}\n", inert(&module)))?;
        }
        Ok(Exit::Ok)
    }
}
