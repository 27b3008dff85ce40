//! The documents name only tests and pages that exist.

mod architecture;
mod guides;

use std::fs;
use std::path::{Path, PathBuf};

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn files(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let found =
        paths.flat_map(|path| if path.is_dir() { files(&path, extension) } else { vec![path] });
    found.filter(|path| path.extension().is_some_and(|own| own == extension)).collect()
}

#[test]
fn every_test_that_holds_a_security_promise_exists() {
    let sources = ["src", "tests/it"].iter().flat_map(|folder| files(&root().join(folder), "rs"));
    let sources = sources.chain(files(&root().join("python/tests"), "py"));
    let code: String = sources.map(|path| fs::read_to_string(path).unwrap()).collect();
    let page = fs::read_to_string(root().join("SECURITY.md")).unwrap();
    let quoted = page.split('`').skip(1).step_by(2);
    let named: Vec<_> = quoted.filter(|word| word.matches('_').count() >= 3).collect();
    assert!(named.len() > 40);
    let missing: Vec<_> =
        named.iter().filter(|name| !code.contains(&format!(" {name}("))).collect();
    assert!(missing.is_empty(), "{missing:?}");
}

#[test]
fn every_link_leads_somewhere_and_the_readme_lists_every_page() {
    let pages = files(&root().join("docs"), "md");
    let readme = fs::read_to_string(root().join("README.md")).unwrap();
    for page in &pages {
        let name = page.strip_prefix(root()).unwrap().display();
        assert!(readme.contains(&format!("({name})")), "{name}");
    }
    let others = ["README.md", "SECURITY.md", "strategies/README.md"].map(|name| root().join(name));
    for page in pages.iter().chain(&others) {
        let text = fs::read_to_string(page).unwrap();
        let targets = text.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next());
        for target in targets.filter(|target| target.ends_with(".md") && !target.contains("://")) {
            assert!(page.with_file_name(target).exists(), "{}: {target}", page.display());
        }
    }
}
