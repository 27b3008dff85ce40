//! What a policy file says that is not a permission. The front ends act on it.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::base::document::{Node, SettingError};
use crate::engines::model::ModelSettings;
use crate::policy::no_dry_run;
use crate::{Policy, Result, Tools};

#[derive(Clone, Debug, Default)]
pub(crate) struct Launch {
    pub mcp: Vec<PathBuf>,
    pub model: Option<ModelSettings>,
    pub input: Option<Input>,
    pub seed: Option<u64>,
    pub dry_run: bool,
}

#[derive(Clone, Debug)]
pub(crate) enum Input {
    Value(Value),
    File(PathBuf),
}

impl Policy {
    /// This policy with a file's terms on top, and the rest of what that file says.
    pub(crate) fn with_file(self, path: &Path) -> Result<(Self, Launch)> {
        self.with_file_and(path, Launch::read)
    }
}

impl Launch {
    fn read(table: &Node<'_>, folder: &Path) -> Result<Self, SettingError> {
        let path = |node: &Node<'_>| node.text().map(|path| folder.join(path));
        let input = match (table.get("input"), table.get("input_file")) {
            (Some(_), Some(file)) => return Err(file.fault("`input` is given too; keep one")),
            (Some(value), None) => Some(Input::Value(value.value().clone())),
            (None, Some(file)) => Some(Input::File(path(&file)?)),
            (None, None) => None,
        };
        let whole =
            |text: &str| text.parse().map_err(|_| format!("`{text}` is not a whole number"));
        Ok(Self {
            mcp: table.list("mcp").iter().map(path).collect::<Result<_, _>>()?,
            model: table.get("model").as_ref().map(ModelSettings::read).transpose()?,
            input,
            seed: table.get("seed").map(|seed| seed.amount(whole)).transpose()?,
            dry_run: table.is_on("dry_run")?,
        })
    }

    /// `tools`, with its model and its servers, and the servers of `more` files. A file that is named
    /// twice counts once.
    pub fn tools(&self, mut tools: Tools, more: &[PathBuf]) -> Result<Tools> {
        for file in self.mcp.iter().chain(more) {
            if !tools.files().iter().any(|earlier| is_same_file(earlier, file)) {
                tools = tools.mcp_file(file)?;
            }
        }
        match &self.model {
            Some(model) => Ok(tools.with(model.clone().connect()?)),
            None => Ok(tools),
        }
    }

    pub fn refuse_dry_run(&self) -> Result<()> {
        if self.dry_run { Err(no_dry_run()) } else { Ok(()) }
    }
}

fn is_same_file(a: &Path, b: &Path) -> bool {
    a.canonicalize().is_ok_and(|a| b.canonicalize().is_ok_and(|b| a == b))
}
