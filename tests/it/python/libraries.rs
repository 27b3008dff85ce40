//! Importing from library folders.

use super::{expect_output, failure, python};
use crate::concurrent::policy;
use crate::support::Home;
use crate::support::servers::installed;

#[tokio::test]
async fn packages_from_pypi_import_and_a_replay_needs_none() {
    let script = r#"
import jinja2, yaml
from dateutil import parser, relativedelta, tz

plan = yaml.safe_load("start: 31 Jan 2024 09:00\nwho: [Ada, <Bob>]")
due = parser.parse(plan["start"]) + relativedelta.relativedelta(months=1)
page = jinja2.Template("{{ who | join(', ') }} by {{ due }}", autoescape=True)
page.render(plan, due=due.replace(tzinfo=tz.gettz("Asia/Tokyo")))"#;
    let run = python(script).policy(policy(&[]).lib(installed("python-libraries")));
    expect_output(run, r#""Ada, &lt;Bob&gt; by 2024-02-29 09:00:00+09:00""#).await;
}

#[tokio::test]
async fn a_module_has_the_api_and_the_first_folder_wins_after_the_standard_library() {
    let home = Home::new();
    home.write("one/shop/__init__.py", "from .calls import fetch");
    home.write("one/shop/calls.py", "async def fetch(n):\n    return 1 / await tool('echo', n)");
    home.write("two/shop.py", "raise ImportError");
    home.write("two/tomllib.py", "raise ImportError");
    let granted = policy(&[]).lib(home.path("one")).lib(home.path("two"));
    let run = |n| python(&format!("import shop, tomllib\nawait shop.fetch({n})"));
    expect_output(run(2).policy(granted.clone()), "0.5").await;
    assert_eq!(failure(run(0).policy(granted)).await.line, Some(2));
}
