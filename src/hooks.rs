//! All that the engines may use of the core beside its public API.
//!
//! A test holds `src/engines` to this file: to the names that it exports, and to the methods that
//! it lists below. Before you add one, see whether the public API will do.

// Starting runs: on another's behalf, as a child, or in a made-up world.
//
// Methods: `with_setup`, `child_of`, `by_its_mission`, `simulation`, `simulate`; `in_language`,
// `blame`.
pub(crate) use crate::journal::{Decider, Listener, Parent};
pub(crate) use crate::run::{Effects, Setup, Stage, keep_restrictions, setup_methods};

// Finding runs, and reading what they did.
//
// Methods: `ids`, `has`, `open_if_started`, `runs`, `journal_path`, `reader`, `answers_any`.
pub(crate) use crate::files::Action;
pub(crate) use crate::journal::{EVENT, Entry, FileIntent, METRIC, Parents};

// Keeping a record of one's own, as a mission does.
pub(crate) use crate::journal::{
    LockedFile, LogReader, LogWriter, MAX_MODULE_BYTES, Position, Sink, is_held,
};

// Answering from a record, and drawing faults.
//
// Methods: `aims_at`, `is_endless`, `for_recorded_tools`, `configured_from`; `can_answer`,
// `take_key`, `repeated_keys`.
pub(crate) use crate::host::FileRecording;
pub(crate) use crate::tools::faults::{Applied, CATALOGUE, FaultMode, Kind, Nth, SeededRng};
pub(crate) use crate::tools::recorded::{Recorded, Recording};

// Reading a policy, and deriving one run's policy from another's.
//
// Methods: `grants`, `variables`, `sources`, `reaches`, `matches`, `stricter`, `exceeded_by`,
// `allowed_patterns`, `asked_patterns`, `denied_patterns`, `ruled_patterns`; `narrowed_by`,
// `allow_throughout`, `without_dirs`, `with_libs_of`, `is_lib`, `libs`,
// `with_source`; `has_quotas`, `sharing_quotas`, `count_shared`; `bound_by`.
pub(crate) use crate::policy::{
    Denial, Grant, Pattern, PolicyRecord, check_pattern, check_variable, is_lib_path, split_dir,
};

// Looking at tools, and offering some of one's own.
//
// Methods: `has_own`, `has_fallback`, `source_of`, `files`, `catalogue_within`, `known_writes`;
// `add_setting`, `add_if_announced`, `add_url`, `redactor`, `text`, `note_markers`, `warnings`; `from_handler`, `wrong_arguments`.
pub(crate) use crate::tools::Answer;
pub(crate) use crate::tools::builtins::{ECHO, is_built_in};
#[cfg(feature = "model")]
pub(crate) use crate::tools::{
    Response,
    http::{
        add_trace_context, cause_of, client_for, is_certificate_refusal, is_loopback, is_refusal,
        read_body, retry_after,
    },
    secrets::Secrets,
};

// Using a HUD environment.
//
// Methods: `prompts`, `step_tool`, `reserved_tools`.
#[cfg(feature = "mcp")]
pub(crate) use crate::tools::{HudServer, HudStep};
