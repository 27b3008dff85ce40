//! The languages of the table, and their scripts of the conformance suite.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use strategy_runtime::{Strategy, Tools, bindings};

use super::{limited, runtime};

pub struct Language {
    pub id: &'static str,
    extension: &'static str,
}

/// Every language, with its interpreter in the cache, since a debug build is slow to compile one.
pub fn languages() -> &'static [Language] {
    static ALL: LazyLock<Vec<Language>> = LazyLock::new(|| {
        let warm = || {
            let tokio = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
            let warm_one = |(id, extensions): (&'static str, &[&'static str])| {
                let script = bindings::script(Some(id), "1").unwrap();
                let (policy, tools) = (limited(&[("compile_timeout", "none")]), Tools::new());
                let findings = tokio.block_on(runtime().check(&script, &policy, &tools)).unwrap();
                assert_eq!(findings.errors, [], "{id}");
                Language { id, extension: extensions[0] }
            };
            bindings::languages().into_iter().map(warm_one).collect()
        };
        // The caller may be an async test, inside which no other runtime can block.
        std::thread::spawn(warm).join().unwrap()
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
