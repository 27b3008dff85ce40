//! Skills whose front matter is damaged. Only the command reads them, so the caller runs that.

use std::fs;
use std::path::Path;

use serde_json::json;

use super::Dice;
use super::documents::{Damage, Syntax, written};

const WORDS: &[&str] = &["name", "description", "-", "---", "\n", ": ", "A", "../", "&a ", "*a"];

/// Writes a few skills in `folder`, and gives the names of those that are sound.
pub fn write(dice: &mut Dice<'_>, folder: &Path) -> Vec<&'static str> {
    let mut sound = Vec::new();
    for name in ["first-skill", "second-skill", "third-skill"] {
        let fields = json!({
            "name": name, "description": "Works out tax.\nFor invoices.",
            "metadata": { "version": 1.0, "tags": ["a", "b"] },
        });
        let (yaml, damage) = written(dice, fields, Syntax::Yaml, WORDS);
        fs::create_dir(folder.join(name)).unwrap();
        fs::write(folder.join(name).join("SKILL.md"), format!("---{yaml}\n---\nDo it.")).unwrap();
        sound.extend((damage == Damage::None).then_some(name));
    }
    sound
}
