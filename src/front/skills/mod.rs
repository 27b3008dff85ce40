//! Folders in the Agent Skills format: instructions that a model fetches when it wants them, and
//! scripts that it may import. A skill grants nothing, and no link leads out of its folder.

mod header;

use std::fs;
use std::path::{Path, PathBuf};

use self::header::Header;
use crate::base::text::{clip, inert, nearest, read_text};
use crate::language::Language;
use crate::{Error, Policy, Result};

const PAGE: &str = "SKILL.md";
const SCRIPTS: &str = "scripts";
/// A model reads a skill's file whole.
const MAX_FILE_BYTES: u64 = 256 << 10;

#[derive(Default)]
pub(crate) struct Skills {
    skills: Vec<Skill>,
    /// What the operator should hear of: each skill that was skipped, and each hidden module.
    pub problems: Vec<String>,
}

struct Skill {
    header: Header,
    /// Free of symlinks, as `scripts` is.
    folder: PathBuf,
    scripts: Option<PathBuf>,
    /// What it has to import, and whether a module of the same name comes first.
    modules: Vec<(String, bool)>,
}

impl Skills {
    /// Reads the skills in each of `roots`, or that root itself if it is one, and adds their
    /// scripts to the library folders of `policy`.
    pub fn load(roots: &[PathBuf], mut policy: Policy) -> Result<(Self, Policy)> {
        let mut all = Self::default();
        for root in roots {
            let folders = skill_folders(root)?;
            if folders.is_empty() {
                all.problems.push(format!("{} holds no skill", root.display()));
            }
            for folder in folders {
                match all.read(&folder) {
                    Ok(skill) => policy = all.add(skill, policy),
                    Err(error) => {
                        let (folder, cause) = (folder.display(), error.diagnostic());
                        all.problems.push(format!("the skill {folder} is skipped: {cause}"));
                    }
                }
            }
        }
        Ok((all, policy))
    }

    pub fn is_empty(&self) -> bool {
        self.skills.is_empty()
    }

    /// A line for each skill, with its name and description.
    pub fn listing(&self) -> String {
        let line =
            |Skill { header, .. }: &Skill| format!("\n- {}: {}", header.name, header.summary());
        self.skills.iter().map(line).collect()
    }

    /// A file of a skill. With none named, that is its instructions, and what it has to import.
    pub fn fetch(&self, name: &str, file: Option<&str>) -> Result<String> {
        let Some(skill) = self.named(name) else {
            let error = Error::invalid(format!("there is no skill `{}`", clip(name, 80)));
            return Err(
                match nearest(name, self.skills.iter().map(|it| it.header.name.as_str())) {
                    Some(meant) => error.with_help(format!("did you mean `{meant}`?")),
                    None => error,
                },
            );
        };
        let mut text = read_within(&skill.folder, file.unwrap_or(PAGE))?;
        if file.is_none() && !skill.modules.is_empty() {
            let module = |(name, is_hidden): &(String, bool)| {
                let note = if *is_hidden { " (not this one: another has its name)" } else { "" };
                format!("{}{note}", inert(name))
            };
            let modules: Vec<_> = skill.modules.iter().map(module).collect();
            text +=
                "\n---\nThere is no shell. A script can import these, with no `scripts` prefix: ";
            text += &clip(&modules.join(", "), 4000);
        }
        Ok(text)
    }

    fn named(&self, name: &str) -> Option<&Skill> {
        self.skills.iter().find(|skill| skill.header.name == name)
    }

    fn read(&self, given: &Path) -> Result<Skill> {
        let folder = given.canonicalize().map_err(|cause| Error::cannot_read(&cause))?;
        let header = Header::parse(&read_within(&folder, PAGE)?)?;
        let name = header.name.as_str();
        if ![given, &folder].iter().any(|path| path.ends_with(name)) {
            return Err(Error::invalid(format!("its name, `{name}`, is not that of its folder")));
        }
        if self.named(name).is_some() {
            return Err(Error::invalid(format!("an earlier skill is named `{name}`")));
        }
        let scripts =
            folder.join(SCRIPTS).is_dir().then(|| within(&folder, SCRIPTS)).transpose()?;
        Ok(Skill { header, folder, scripts, modules: Vec::new() })
    }

    fn add(&mut self, mut skill: Skill, mut policy: Policy) -> Policy {
        if let Some(scripts) = &skill.scripts {
            for module in modules(scripts) {
                let mut earlier = policy.libs().map(|lib| lib.path().join(&module));
                let earlier = earlier.find(|path| path.exists());
                self.problems.extend(earlier.as_ref().map(|earlier| {
                    let (name, earlier) = (&skill.header.name, earlier.display());
                    format!("`{module}` of the skill `{name}` is hidden by {earlier}")
                }));
                skill.modules.push((module, earlier.is_some()));
            }
            policy = policy.lib(scripts);
        }
        self.skills.push(skill);
        policy
    }
}

/// In order of name, since a resumed run needs its library folders in the order that it had them.
fn skill_folders(root: &Path) -> Result<Vec<PathBuf>> {
    if root.join(PAGE).exists() {
        return Ok(vec![root.into()]);
    }
    let entries = fs::read_dir(root).map_err(|cause| Error::unreadable(root, &cause))?;
    let shown = entries.flatten().filter(|it| !it.file_name().as_encoded_bytes().starts_with(b"."));
    let mut folders: Vec<_> = shown.map(|it| it.path()).filter(|path| !path.is_file()).collect();
    folders.sort();
    Ok(folders)
}

/// The source files and the packages in a folder of scripts.
fn modules(scripts: &Path) -> Vec<String> {
    let paths = fs::read_dir(scripts).into_iter().flatten().flatten().map(|entry| entry.path());
    let paths = paths.filter(|path| path.is_dir() || Language::of_file(path).is_some());
    let names = paths.filter_map(|path| Some(path.file_name()?.to_str()?.to_owned()));
    let mut names: Vec<_> = names.filter(|name| !name.starts_with(['.', '_'])).collect();
    names.sort();
    names
}

/// The real path of something in a skill's folder.
fn within(folder: &Path, name: &str) -> Result<PathBuf> {
    let shown = clip(name, 200);
    let outside = || Error::invalid(format!("`{shown}` is outside the skill's folder"));
    // Refused by its spelling, so that the answer does not tell which outside files exist.
    if name.starts_with('/') || name.split('/').any(|part| part == "..") {
        return Err(outside());
    }
    let path = folder.join(name).canonicalize();
    let path = path.map_err(|cause| Error::invalid(format!("cannot read `{shown}`: {cause}")))?;
    if path.starts_with(folder) { Ok(path) } else { Err(outside()) }
}

fn read_within(folder: &Path, name: &str) -> Result<String> {
    let refuse = |why: &str| Error::invalid(format!("cannot read `{}`: {why}", clip(name, 200)));
    // Such as `.env` or `.git/config`, which can hold the operator's credentials.
    let is_hidden = |part: &std::ffi::OsStr| part.as_encoded_bytes().starts_with(b".");
    let path = within(folder, name)?;
    match path.metadata() {
        _ if path.iter().skip(folder.iter().count()).any(is_hidden) => Err(refuse("it is hidden")),
        Ok(found) if found.len() > MAX_FILE_BYTES => Err(refuse("it is larger than 256 KiB")),
        Ok(found) if found.is_file() => {
            read_text(&path).map_err(|error| refuse(&error.diagnostic().to_string()))
        }
        _ => Err(refuse("it is not a file")),
    }
}
