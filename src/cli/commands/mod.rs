//! The subcommands: their flags, and what each does.

pub(super) mod audit;
pub(super) mod chaos;
pub(super) mod check;
pub(super) mod compare;
pub(super) mod decide;
pub(super) mod doctor;
pub(super) mod login;
pub(super) mod manual;
pub(super) mod mission;
pub(super) mod repl;
pub(super) mod replay;
pub(super) mod resume;
pub(super) mod run;
pub(super) mod scaffold;
pub(super) mod scenario;
pub(super) mod serve;
pub(super) mod tools;
