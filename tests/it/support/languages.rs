//! The languages of the table, and their scripts of the conformance suite.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use strategy_runtime::{Strategy, bindings};

pub struct Language {
    pub id: &'static str,
    extension: &'static str,
}

pub fn languages() -> &'static [Language] {
    static ALL: LazyLock<Vec<Language>> = LazyLock::new(|| {
        let all = bindings::languages().into_iter();
        all.map(|(id, extensions)| Language { id, extension: extensions[0] }).collect()
    });
    &ALL
}

impl Language {
    pub fn file(&self, stem: &str) -> String {
        format!("{stem}.{}", self.extension)
    }

    /// Its script of this case, which tests/it/conformance.rs describes.
    pub fn strategy(&self, case: &str) -> Strategy {
        Strategy::from_file(self.path(case)).unwrap()
    }

    pub fn source(&self, case: &str) -> String {
        std::fs::read_to_string(self.path(case)).unwrap()
    }

    fn path(&self, case: &str) -> PathBuf {
        let name = format!("conformance/{}", self.file(case));
        let folders =
            Path::new(env!("CARGO_MANIFEST_DIR")).join("interpreters").read_dir().unwrap();
        let file = folders.map(|folder| folder.unwrap().path().join(&name)).find(|f| f.is_file());
        file.unwrap_or_else(|| panic!("{} has no {name}", self.id))
    }
}
