//! Just enough of `getopt` to tell options from files, erring towards files.

use super::{Operand, Reach, Word};

pub struct Arguments<'a> {
    pub words: &'a [Word],
    /// The short options that take a value which is not a file.
    pub valued: &'a str,
}

impl<'a> Arguments<'a> {
    /// Whether any of these space-separated options may be present, clustered or abbreviated. Words after `--` count
    /// too, since that may itself be an option's value.
    pub fn has(&self, options: &str) -> bool {
        self.words.iter().any(|word| {
            let given = word.text.split('=').next().unwrap_or_default();
            options.split_whitespace().any(|option| match (option.starts_with("--"), self.cluster(&word.text)) {
                (true, _) => given.len() > 2 && option.starts_with(given),
                (false, cluster) => cluster.contains(&option[1..]),
            })
        })
    }

    /// The letters of `-abc`, up to the first that takes a value.
    fn cluster<'t>(&self, text: &'t str) -> &'t str {
        let letters = text.strip_prefix('-').filter(|letters| !letters.starts_with('-')).unwrap_or_default();
        letters.find(|letter| self.valued.contains(letter)).map_or(letters, |index| &letters[..=index])
    }

    pub fn operands(&self) -> Vec<&'a Word> {
        let mut operands = Vec::new();
        let mut words = self.words.iter();
        let mut may_be_value = false;
        while let Some(word) = words.next() {
            let text = word.text.as_str();
            let cluster = self.cluster(text);
            if text == "--" {
                operands.extend(words.by_ref());
            } else if !text.starts_with('-') || text == "-" || word.is_dynamic() {
                operands.push(word);
            } else if !may_be_value
                && cluster.len() + 1 == text.len()
                && cluster.ends_with(|letter| self.valued.contains(letter))
            {
                // An expansion can yield more words than the option takes.
                operands.extend(words.next().filter(|value| value.literal().is_none()));
            }
            may_be_value = text.starts_with("--") && !text.contains('=');
        }
        operands
    }
}

pub fn reads<'a>(files: impl IntoIterator<Item = &'a Word>, reach: Reach) -> Vec<Operand> {
    files
        .into_iter()
        .filter(|file| file.literal() != Some("/dev/null"))
        .map(|file| Operand::read(file, reach))
        .collect()
}
