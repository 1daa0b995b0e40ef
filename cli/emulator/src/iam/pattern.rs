//! The strings of a policy: `*` is any run of characters, `/` included, and `?` is any one.
//! `${*}`, `${?}` and `${$}` are those characters themselves.

#[derive(Clone, Copy, PartialEq)]
enum PatternPart {
    Literal(char),
    AnyOne,
    AnyRun,
}

#[derive(Clone)]
pub struct Pattern(Vec<PatternPart>);

impl Pattern {
    pub fn with_wildcards(text: &str) -> Result<Self, String> {
        Self::parse(text, true)
    }

    /// For `StringEquals`, which knows the escapes but no wildcards.
    pub fn exact(text: &str) -> Result<Self, String> {
        Self::parse(text, false)
    }

    fn parse(text: &str, wildcards: bool) -> Result<Self, String> {
        let mut pieces = Vec::new();
        let mut rest = text.chars();
        while let Some(next) = rest.next() {
            pieces.push(match next {
                '*' if wildcards => PatternPart::AnyRun,
                '?' if wildcards => PatternPart::AnyOne,
                '$' if rest.as_str().starts_with('{') => match (rest.nth(1), rest.next()) {
                    (Some(escaped @ ('*' | '?' | '$')), Some('}')) => PatternPart::Literal(escaped),
                    _ => return Err(format!("unknown policy variable in {text:?}")),
                },
                other => PatternPart::Literal(other),
            });
        }
        Ok(Self(pieces))
    }

    /// Only the latest `*` is ever widened, which bounds the cost by the product of the lengths.
    pub fn matches(&self, text: &str) -> bool {
        let (mut pieces, mut text) = (self.0.iter(), text.chars());
        let mut after_last_run = None;
        loop {
            let piece = pieces.next();
            if piece == Some(&PatternPart::AnyRun) {
                after_last_run = Some((pieces.clone(), text.clone()));
                continue;
            }
            match (piece, text.next()) {
                (None, None) => return true,
                (Some(PatternPart::AnyOne), Some(_)) => {}
                (Some(PatternPart::Literal(wanted)), Some(found)) if *wanted == found => {}
                _ => {
                    let Some((later_pieces, later_text)) = &mut after_last_run else {
                        return false;
                    };
                    if later_text.next().is_none() {
                        return false;
                    }
                    (pieces, text) = (later_pieces.clone(), later_text.clone());
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn by_definition(pattern: &[&str], text: &[char]) -> bool {
        match (pattern, text) {
            ([], _) => text.is_empty(),
            (["*", rest @ ..], _) => (0..=text.len()).any(|run| by_definition(rest, &text[run..])),
            (_, []) => false,
            (["?", rest @ ..], [_, text @ ..]) => by_definition(rest, text),
            ([piece, rest @ ..], [found, text @ ..]) => {
                let literal = piece.trim_start_matches("${").trim_end_matches('}');
                literal == found.to_string() && by_definition(rest, text)
            }
        }
    }

    #[test]
    fn agrees_with_the_definition() {
        let pieces = ["a", "a", "é", "/", "*", "*", "?", "${*}", "${?}", "${$}"];
        let letters = ['a', 'a', 'é', '/', '*', '?', '$'];
        let mut random = fastrand::Rng::with_seed(1);
        let mut matches = 0;
        for _ in 0..20_000 {
            let pattern: Vec<_> =
                (0..random.usize(..6)).filter_map(|_| random.choice(pieces)).collect();
            let text: Vec<_> =
                (0..random.usize(..7)).filter_map(|_| random.choice(letters)).collect();
            let found = Pattern::with_wildcards(&pattern.concat())
                .unwrap()
                .matches(&String::from_iter(&text));
            assert_eq!(found, by_definition(&pattern, &text), "{pattern:?} on {text:?}");
            matches += usize::from(found);
        }
        assert!(matches > 1000, "only {matches} cases matched");
    }
}
