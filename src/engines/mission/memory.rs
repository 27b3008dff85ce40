//! Finding finished missions by what they were about.

use std::collections::{BTreeMap, BTreeSet};

use super::Status;
use super::record::MissionDir;
use crate::{Result, Store};

/// How many of the newest missions are looked through.
const REACH: usize = 2000;

const COMMON: [&str; 24] = [
    "a", "an", "and", "are", "as", "at", "be", "by", "for", "from", "in", "is", "it", "its", "of",
    "on", "or", "that", "the", "this", "to", "was", "were", "with",
];

/// The finished missions that best match `words`, at most `limit` of them, the best first.
///
/// It looks at the objectives, criteria, lessons and scripts of the newest 2,000. Dry runs are left
/// out, since they show nothing of the world, and so is a record that cannot be read.
pub fn search(store: &Store, words: &str, limit: usize) -> Result<Vec<Status>> {
    let wanted = words_of(words);
    let mut matches = Vec::new();
    let mut spread = BTreeMap::<&String, f64>::new();
    for dir in MissionDir::all(store)?.into_iter().take(REACH) {
        let Ok(status) = dir.status() else { continue };
        if status.dry_run || !status.state.is_finished() {
            continue;
        }
        let (objective, rest) = (words_of(&status.objective), words_of(&details(&status)));
        let weigh = |word| match (objective.contains(word), rest.contains(word)) {
            (true, _) => Some((word, 3.0)),
            (false, found) => found.then_some((word, 1.0)),
        };
        let found: Vec<(&String, f64)> = wanted.iter().filter_map(weigh).collect();
        found.iter().for_each(|(word, _)| *spread.entry(word).or_default() += 1.0);
        if !found.is_empty() {
            matches.push((dir, found, status.state == super::State::Completed));
        }
    }
    // A word that few missions share says more, and what worked is worth more than what did not.
    let total = matches.len() as f64;
    let score = |(_, found, worked): &(MissionDir, Vec<(&String, f64)>, bool)| {
        let each = found.iter().map(|(word, weight)| weight * (1.0 + total / spread[word]).ln());
        each.sum::<f64>() * if *worked { 1.25 } else { 1.0 }
    };
    matches.sort_by(|a, b| score(b).total_cmp(&score(a)));
    matches.iter().take(limit).map(|(dir, ..)| dir.status()).collect()
}

fn details(status: &Status) -> String {
    let criteria = status.start.spec.criteria.iter().map(|c| format!("{} {}", c.id, c.test));
    let texts = criteria.chain(status.lessons.iter().chain(&status.script).cloned());
    texts.collect::<Vec<_>>().join(" ")
}

fn words_of(text: &str) -> BTreeSet<String> {
    let words = text.split(|c: char| !c.is_alphanumeric()).map(str::to_lowercase);
    let words = words.filter(|word| !word.is_empty() && !COMMON.contains(&word.as_str()));
    let singular = |word: String| match word.strip_suffix('s') {
        Some(stem) if stem.len() > 2 => stem.into(),
        _ => word,
    };
    words.map(singular).collect()
}
