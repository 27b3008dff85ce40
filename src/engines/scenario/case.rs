//! One set of arguments for a scenario, and JSON Lines files of them.

use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::Scenario;
use crate::base::document::Node;
use crate::base::text::{decode, read_bytes};
use crate::base::{json, random};
use crate::{Error, Result};

const MAX_FILE_BYTES: u64 = 256 << 20;

/// What one episode starts from. It is plain data, and gives the same episode on any machine.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Case {
    /// Its place among the cases, from 0.
    pub(crate) index: u64,
    /// The seed of the scenario's randomness.
    pub seed: u64,
    /// The scenario's input.
    pub args: Value,
    /// The answer to the first question, for which no solver is then asked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub answer: Option<Value>,
    /// The file that it was read from, which a solver must not see.
    #[serde(skip)]
    pub(crate) file: Option<Arc<Path>>,
}

impl Scenario {
    /// A case of these arguments, checked and with their defaults, and a seed from the system.
    pub fn case(&self, args: Value) -> Result<Case> {
        self.read_case(0, random::seed()?, args)
    }

    /// A case for each value: an object of arguments, or `{args, answer?, seed?}`. A case's own
    /// seed depends only on `seed` and its place.
    pub fn cases(&self, values: impl IntoIterator<Item = Value>, seed: u64) -> Result<Vec<Case>> {
        let case = |(index, value)| {
            let named = |error: Error| Error::invalid(format!("case {index}: {error}"));
            self.listed_case(index, seed, value).map_err(named)
        };
        (0..).zip(values).map(case).collect()
    }

    /// As [`cases`](Self::cases), from a JSON Lines file. Blank lines do not count.
    pub fn read_cases(&self, path: impl AsRef<Path>, seed: u64) -> Result<Vec<Case>> {
        let path = path.as_ref();
        let text = decode(&read_bytes(path, MAX_FILE_BYTES)?).map_err(|e| e.in_file(path))?;
        json::check_parsed_size(text.as_bytes(), json::MAX_PARSED_BYTES).map_err(|fault| {
            Error::invalid(format!("it {fault}")).with_help("split the file").in_file(path)
        })?;
        let file: Arc<Path> = std::path::absolute(path).unwrap_or_else(|_| path.into()).into();
        // Files that were joined with `cat` have a byte order mark at each seam.
        let lines = text.lines().map(|line| line.trim_start_matches('\u{FEFF}').trim_end());
        let mut cases = Vec::new();
        for (number, line) in (1..).zip(lines).filter(|(_, line)| !line.is_empty()) {
            let case = parse_line(line)
                .and_then(|value| self.listed_case(cases.len() as u64, seed, value))
                .map_err(|error| error.at(number, 0).in_file(path))?;
            cases.push(Case { file: Some(Arc::clone(&file)), ..case });
        }
        if cases.is_empty() {
            let help = "write each case's arguments on a line, as a JSON object";
            return Err(Error::invalid("it has no cases").with_help(help).in_file(path));
        }
        Ok(cases)
    }

    fn listed_case(&self, index: u64, seed: u64, mut value: Value) -> Result<Case> {
        let seed = derive_seed("case", seed, index);
        if value.get("args").is_none() || self.0.arguments.declares("args") {
            return self.read_case(index, seed, value);
        }
        let wrapper = Node::new(&value);
        wrapper.only(&["args", "answer", "seed"])?;
        let whole = |text: &str| text.parse().map_err(|_| "it must be a whole number".to_owned());
        let seed = wrapper.get("seed").map_or(Ok(seed), |own| own.amount(whole))?;
        let answer = wrapper.get("answer").map(|answer| answer.value().clone());
        Ok(Case { answer, ..self.read_case(index, seed, value["args"].take())? })
    }

    pub(super) fn read_case(&self, index: u64, seed: u64, args: Value) -> Result<Case> {
        let args = self.0.arguments.complete(args).map_err(|fault| {
            Error::invalid(format!("wrong arguments for `{}`: {fault}", self.name()))
        })?;
        Ok(Case { index, seed, args, answer: None, file: None })
    }
}

fn parse_line(line: &str) -> Result<Value> {
    parse_args(line).map_err(|fault| {
        let help = match line.trim_start().as_bytes() {
            _ if line.contains(['“', '”']) => "it has curly quotes: type straight ones",
            [b'`', b'`', b'`', ..] => "take out the Markdown code fence",
            [b'#', ..] | [b'/', b'/', ..] => "JSON Lines has no comments: take this one out",
            _ if fault.contains("trailing comma") => "take out the comma before the bracket",
            _ if line.contains("NaN") || line.contains("Infinity") => {
                "JSON has no NaN or Infinity: give a number, or leave the argument out"
            }
            [b'[', ..] | [b'{'] | [.., b','] => {
                "JSON Lines has one object a line, and no list around them: `jq -c` writes that"
            }
            _ => r#"each line is a JSON object of arguments, such as {"order_id": 7}"#,
        };
        Error::invalid(format!("this line {fault}")).with_help(help)
    })
}

/// Parses a JSON object. The error completes "the text …".
pub(crate) fn parse_args(text: &str) -> Result<Value, String> {
    match json::parse(text.as_bytes()) {
        Ok(value) if value.is_object() => Ok(value),
        Ok(_) => Err("is not a JSON object".into()),
        Err(fault) => Err(fault.replace(" line 1 column", " column")),
    }
}

/// The seed of the `number`th thing of its `kind`, from which `seed` cannot be worked back.
pub(super) fn derive_seed(kind: &str, seed: u64, number: u64) -> u64 {
    let hash = Sha256::digest(format!("{kind}:{seed}:{number}"));
    // 53 bits survive any JSON reader.
    hash.iter().take(8).fold(0, |bits, &byte| bits << 8 | u64::from(byte)) >> 11
}
