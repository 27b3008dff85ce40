//! Ranking tools for a query, by BM25 over their names, descriptions and arguments.

use std::collections::HashMap;

use rust_stemmers::{Algorithm, Stemmer};

use super::names::path_of;
use crate::ToolInfo;
use crate::base::text::clip;

const MAX_TERMS: usize = 32;
const MAX_WORD_BYTES: usize = 64;
/// BM25's constants: how soon repeating a word stops helping, and how much a long text is discounted.
const SATURATION: f64 = 1.2;
const LENGTH_DISCOUNT: f64 = 0.75;
/// What a word counts for in the server's name, the tool's, the first sentence, the rest of the
/// description, and the arguments' names.
const WEIGHTS: [f64; FIELDS] = [2.0, 3.0, 1.5, 0.3, 0.3];
const FIELDS: usize = 5;
const NAME: usize = 1;
/// What a word counts for if it only means the same as a term, starts with it, or is a letter away.
const NEAR: f64 = 0.4;
/// How much more a tool scores if the query accounts for every word of its name.
const WHOLE_NAME: f64 = 0.5;

const FILLERS: &str = "a an and are as at be by can do for from how i in into is it its me my of on \
    or our please that the their them this to tool want was we what which with you your";
/// The verbs by which APIs name the same few operations.
const SYNONYMS: [&str; 6] = [
    "get read fetch retrieve show describe view lookup download",
    "list search find query show browse enumerate",
    "create add insert new make put register",
    "update edit modify change patch set rename",
    "delete remove erase destroy drop",
    "stop cancel abort terminate halt",
];

/// The tools that match any word of `query`, best first. With no words, that is all of them.
pub(super) fn ranked<'a>(tools: &'a [ToolInfo], query: &str) -> Vec<&'a ToolInfo> {
    let query = clip(query.trim(), 2000);
    let mut matcher = Matcher::new(&query);
    if matcher.terms.is_empty() {
        return tools.iter().collect();
    }
    let counts: Vec<_> = tools.iter().map(|tool| matcher.count(tool)).collect();
    let total = tools.len() as f64;
    let mean_lengths: [f64; FIELDS] = std::array::from_fn(|field| {
        (counts.iter().map(|tool| tool.lengths[field]).sum::<f64>() / total).max(1.0)
    });
    let mut scores = vec![0.0; tools.len()];
    for term in 0..matcher.terms.len() {
        // A tool that only has a near word makes the term less common than one that has it.
        let holders: f64 = counts.iter().map(|tool| tool.best[term]).sum();
        let rarity = ((total - holders + 0.5) / (holders + 0.5)).ln_1p();
        for (score, tool) in scores.iter_mut().zip(&counts) {
            let in_field = |field: usize| {
                let length = tool.lengths[field] / mean_lengths[field];
                let discount = 1.0 - LENGTH_DISCOUNT + LENGTH_DISCOUNT * length;
                WEIGHTS[field] * tool.hits[term][field] / discount
            };
            let frequency: f64 = (0..FIELDS).map(in_field).sum();
            *score += rarity * tool.best[term].sqrt() * frequency / (SATURATION + frequency);
        }
    }
    let mut scored = Vec::new();
    for ((tool, counts), score) in tools.iter().zip(&counts).zip(scores) {
        let covered = counts.name_hits / counts.lengths[NAME].max(1.0);
        if tool.name == query || path_of(&tool.name).1 == query {
            scored.push((tool, f64::MAX));
        } else if score > 0.0 {
            scored.push((tool, score * (1.0 + WHOLE_NAME * covered)));
        }
    }
    scored.sort_by(|(_, a), (_, b)| b.total_cmp(a));
    scored.into_iter().map(|(tool, _)| tool).collect()
}

struct Term {
    word: String,
    stem: String,
    /// The stems of its synonyms.
    alike: Vec<String>,
}

/// How often each term is in each field of one tool.
struct Counts {
    hits: Vec<[f64; FIELDS]>,
    /// Each term's closest match, from 0 to 1.
    best: Vec<f64>,
    lengths: [f64; FIELDS],
    /// How many words of its name some term matches.
    name_hits: f64,
}

struct Matcher<'a> {
    stemmer: Stemmer,
    terms: Vec<Term>,
    /// For each word seen so far, the terms that it matches, and how well.
    seen: HashMap<&'a str, Vec<(usize, f64)>>,
}

impl<'a> Matcher<'a> {
    fn new(query: &str) -> Self {
        let stemmer = Stemmer::create(Algorithm::English);
        let stem = |word: &str| stemmer.stem(word).into_owned();
        let mut all: Vec<_> = words(query).map(str::to_lowercase).collect();
        let is_filler = |word: &String| FILLERS.split(' ').any(|filler| filler == word);
        if !all.iter().all(is_filler) {
            all.retain(|word| !is_filler(word));
        }
        let mut terms: Vec<Term> = Vec::new();
        for word in all {
            let own = stem(&word);
            if terms.len() < MAX_TERMS && terms.iter().all(|term| term.stem != own) {
                let groups = SYNONYMS.iter().map(|group| group.split(' ').map(stem));
                let groups = groups.filter(|group| group.clone().any(|other| other == own));
                terms.push(Term { alike: groups.flatten().collect(), word, stem: own });
            }
        }
        Self { stemmer, terms, seen: HashMap::new() }
    }

    fn count(&mut self, tool: &'a ToolInfo) -> Counts {
        let (server, name) = path_of(&tool.name);
        let description = tool.description.trim();
        let description = &description[..description.floor_char_boundary(2000)];
        let end = description.find(". ").into_iter().chain(description.find('\n')).min();
        let (first, rest) = description.split_at(end.unwrap_or(description.len()));
        let arguments = tool.input_schema.iter().filter_map(|it| it["properties"].as_object());
        let arguments = arguments.flat_map(|fields| fields.keys()).take(50);
        let texts = [server.unwrap_or_default(), name, first, rest].into_iter().enumerate();

        let mut counts = Counts {
            hits: vec![[0.0; FIELDS]; self.terms.len()],
            best: vec![0.0; self.terms.len()],
            lengths: [0.0; FIELDS],
            name_hits: 0.0,
        };
        for (field, text) in texts.chain(arguments.map(|name| (FIELDS - 1, name.as_str()))) {
            for word in words(text) {
                let matches = self.matches(word);
                counts.lengths[field] += 1.0;
                counts.name_hits += f64::from(field == NAME && !matches.is_empty());
                for &(term, closeness) in matches {
                    counts.hits[term][field] += closeness;
                    counts.best[term] = counts.best[term].max(closeness);
                }
            }
        }
        counts
    }

    fn matches(&mut self, word: &'a str) -> &[(usize, f64)] {
        self.seen.entry(word).or_insert_with(|| {
            let word = word.to_lowercase();
            let stem = self.stemmer.stem(&word);
            let closeness = self.terms.iter().map(|term| term.closeness(&word, &stem));
            closeness.enumerate().filter(|&(_, closeness)| closeness > 0.0).collect()
        })
    }
}

impl Term {
    fn closeness(&self, word: &str, stem: &str) -> f64 {
        if stem == self.stem {
            return 1.0;
        }
        let is_misspelt = || {
            self.word.len() > 5
                && self.word.len().abs_diff(word.len()) <= 1
                && strsim::osa_distance(&self.word, word) == 1
        };
        let is_near = self.alike.iter().any(|alike| alike == stem)
            || self.word.len() > 2 && word.starts_with(&self.word)
            || word.len() > 3 && self.word.starts_with(word)
            || is_misspelt();
        if is_near { NEAR } else { 0.0 }
    }
}

/// The words of prose and of names, so that `getHTTPStatus` and `get_http_status` have the same.
/// In a script that has no spaces, each character is one.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let is_unspaced = |c: char| matches!(c, '\u{3040}'..='\u{9FFF}');
    let mut rest = text;
    let next = move || {
        rest = rest.trim_start_matches(|c: char| !c.is_alphanumeric());
        let mut characters = rest.char_indices().peekable();
        let (_, mut previous) = characters.next()?;
        let mut end = rest.len();
        while let Some((at, c)) = characters.next() {
            // The `s` of `URLs` starts no word.
            let lower_follows =
                characters.peek().is_some_and(|&(_, c)| c.is_lowercase() && c != 's');
            let starts_word = c.is_uppercase() && (!previous.is_uppercase() || lower_follows);
            if !c.is_alphanumeric() || starts_word || is_unspaced(c) || is_unspaced(previous) {
                end = at;
                break;
            }
            previous = c;
        }
        let word;
        (word, rest) = rest.split_at(end);
        Some(word)
    };
    std::iter::from_fn(next).filter(|word| word.len() <= MAX_WORD_BYTES)
}

#[cfg(test)]
mod tests {
    #[test]
    fn names_and_prose_split_into_the_same_words() {
        let words: Vec<_> = super::words("getHTTPStatus of s3_URLs, é-mail 天気").collect();
        assert_eq!(words, ["get", "HTTP", "Status", "of", "s3", "URLs", "é", "mail", "天", "気"]);
    }
}
