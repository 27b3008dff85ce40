//! ES modules from library folders.

use serde_json::json;
use strategy_runtime::Run;

use super::{failure, js, output, place, policy};
use crate::support::Home;

fn library() -> Home {
    let home = Home::new();
    for (path, text) in [
        (
            "lib/shapes.ts",
            "import { two } from './deep/two.js';\nexport const area = (n: number) => n ** two;",
        ),
        (
            "lib/deep/two.ts",
            "import settings from '../settings.json';\nexport const two: number = settings.two;",
        ),
        ("lib/settings.json", r#"{ "two": 2 }"#),
        (
            "lib/@team/pack/package.json",
            r#"{ "exports": { ".": { "require": "./no.cjs", "import": "./yes.mjs" } } }"#,
        ),
        ("lib/@team/pack/yes.mjs", "export default await tool('echo', 'packed');"),
        (
            "lib/fails.ts",
            "type T = 1;\nexport function fail(): T {\n  throw new Error('inside');\n}",
        ),
        ("lib/broken.ts", "\nconst = 1"),
        ("lib/common.js", "module.exports = 1;"),
        ("second/shapes.js", "throw 'the first folder wins'"),
        ("second/late.js", "export const late = true;"),
        ("outside.js", "export const secret = 1;"),
    ] {
        home.write(path, text);
    }
    home
}

fn importing(home: &Home, source: &str) -> Run {
    js(source).policy(policy(&[]).lib(home.path("lib")).lib(home.path("second")))
}

#[tokio::test]
async fn modules_and_packages_import_from_each_folder() {
    let source = "import { area } from 'shapes'\nconst { late } = await import('./late.js')
        import packed from '@team/pack';\n[area(3), late, packed]";
    assert_eq!(output(importing(&library(), source)).await, json!([9, true, "packed"]));
}

#[tokio::test]
async fn an_import_that_fails_says_where_and_why() {
    let home = library();
    let source = "import { fail } from 'fails';\nfail()";
    assert_eq!(place(&failure(importing(&home, source), "fails.ts:3:").await), (2, 1));
    for (source, words) in [
        ("import 'broken'", "broken.ts:2:7"),
        ("import 'common'", "CommonJS"),
        ("import { absent } from 'late'", "absent"),
        ("import '../outside.js'", "cannot find the module"),
    ] {
        let source = format!("import 'shapes';\n{source}");
        assert_eq!(place(&failure(importing(&home, &source), words).await).0, 2, "{source}");
    }
    let late = failure(importing(&home, "1;\nawait import('broken')"), "broken.ts:2:7").await;
    assert_eq!(place(&late), (2, 7));
}
