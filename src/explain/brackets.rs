//! Takes `name(a, b)` apart, as a rule file or a question has it.

use itertools::Itertools;

/// The text up to the end of its first brackets: a name with its parameters.
pub fn declaration(text: &str) -> &str {
    marks(text).last().map_or(text, |(end, _)| &text[..=end])
}

/// What is between the commas of the first brackets of `text`.
pub fn arguments(text: &str) -> Vec<&str> {
    let parts = marks(text).tuple_windows().map(|((start, _), (end, _))| &text[start + 1..end]);
    parts.map(str::trim).filter(|part| !part.is_empty()).collect()
}

/// The first opening bracket, the commas directly within it, and the bracket that closes it.
fn marks(text: &str) -> impl Iterator<Item = (usize, char)> {
    let (mut depth, mut is_quoted, mut is_escaped) = (0, false, false);
    let mark = move |&(_, c): &(usize, char)| {
        let is_code = !is_quoted;
        is_quoted ^= c == '"' && !is_escaped;
        is_escaped = is_quoted && c == '\\' && !is_escaped;
        match c {
            '(' | '{' | '[' | '<' if is_code => depth += 1,
            ')' | '}' | ']' | '>' if is_code => {
                depth -= 1;
                return depth <= 0;
            }
            ',' if is_code => {}
            _ => return false,
        }
        depth == 1
    };
    text.char_indices().filter(mark).take_while_inclusive(|(_, c)| !")}]>".contains(*c))
}
