//! Opening the directories of a new or a resumed run.

use super::setup::Setup;
use crate::base::folders;
use crate::base::remedy::Term;
use crate::base::text::clip;
use crate::files::{Files, Grants, Protected, Rule, same_guest_path};
use crate::host::RunFiles;
use crate::journal::{Mount, Start};
use crate::policy::is_lib_path;
use crate::{Error, Mode, Result, Runtime};

impl Setup {
    /// The files of the run that `start` describes. The directories are those of the policy: a
    /// record says only which guest paths the run had, and in what order.
    pub fn open_files(&self, runtime: &Runtime, start: &Start) -> Result<RunFiles> {
        if start.dirs.is_empty() {
            return Ok(RunFiles::default());
        }
        let granted = self.policy.grants();
        for mount in &start.dirs {
            let mut there = granted.iter().filter(|it| same_guest_path(&it.guest, &mount.guest));
            if !there.any(|grant| grant.writable || !mount.writable) {
                return Err(not_granted(mount));
            }
        }
        let frozen = match self.policy.mode {
            _ if start.dry_run => Some(Rule::DryRun),
            Mode::Plan => Some(Rule::PlanMode),
            _ => None,
        };
        let grants = self.open_grants(runtime, frozen)?.arranged_as(&start.guest_paths())?;
        Ok(RunFiles::new(Files::new(grants, self.policy.limits.max_disk.ceiling())))
    }

    pub fn open_grants(&self, runtime: &Runtime, frozen: Option<Rule>) -> Result<Grants> {
        let granted = self.policy.grants();
        let protected = if granted.is_empty() { Vec::new() } else { self.protected(runtime) };
        Grants::open(granted, &protected, frozen)
    }

    /// Makes each writable directory of a new run that is missing from a parent that is not. What
    /// goes wrong here is told when the grant is opened.
    pub fn create_writable_dirs(&self, start: &Start) {
        for (grant, mount) in self.policy.grants().iter().zip(&start.dirs) {
            if mount.writable && grant.subpath.is_none() {
                let _ = std::fs::create_dir(&grant.host);
            }
        }
    }

    /// What would hand a guest credentials, other runs' data, or native code on the next run. The
    /// user's own folders count even if this runtime has others, since the next one may not.
    fn protected(&self, runtime: &Runtime) -> Vec<Protected> {
        let sandbox = &runtime.0.sandbox;
        let dir = |what, variable| move |path| Protected::Dir { path, what, variable };
        let caches =
            sandbox.cache.iter().map(|cache| cache.folder().into()).chain(folders::cache());
        let stores =
            runtime.store().map(|store| store.path().into()).into_iter().chain(folders::home());
        // Setting STRATEGY_HOME leaves the tokens of earlier logins where they are.
        let logins = folders::default_home().map(|home| home.join(folders::LOGINS));
        let logins = logins.filter(|folder| folder.exists());
        let servers = self.tools.sources().flat_map(|(_, server)| server.programs());
        let settings = self.policy.sources().iter().chain(self.tools.files());
        (settings.cloned().map(Protected::Settings))
            .chain(servers.chain(sandbox.helper.clone()).map(Protected::Program))
            .chain(logins.map(dir("the logins to remote servers", None)))
            .chain(caches.map(dir("the code cache", Some("STRATEGY_CACHE"))))
            .chain(stores.map(dir("the run store", Some("STRATEGY_HOME"))))
            .collect()
    }
}

impl Start {
    pub(super) fn guest_paths(&self) -> Vec<String> {
        self.dirs.iter().map(|mount| mount.guest.clone()).collect()
    }
}

fn not_granted(mount: &Mount) -> Error {
    let guest = clip(&mount.guest, 200);
    if is_lib_path(&mount.guest) && !mount.writable {
        let message =
            format!("the run had a library folder at {guest:?}, which is not granted now");
        let help = format!("a journal grants nothing: resume with each {}, in order", Term::Lib);
        return Error::invalid(message).with_help(help);
    }
    let kind = if mount.writable { "writable " } else { "" };
    let guest = guest.escape_debug();
    Error::invalid(format!(
        "the run had a {kind}directory at \"{guest}\", which is not granted now"
    ))
    .with_help(format!(
        "a journal grants nothing: resume with {}",
        Term::Grant { guest: &guest.to_string(), writable: mount.writable }
    ))
}
