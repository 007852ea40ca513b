//! Tells what a person would write from what a generator of secrets would.

/// The words of passwords that examples and throwaway services use.
const STOCK_WORDS: &str = "a access admin api app auth change changeit changeme changethis ci db default demo dev \
    development disabled dummy elastic enabled example fake false for guest here insecure key local localhost mariadb me \
    minio minioadmin mock mongo mongodb my mypassword mysecret mysecretpassword mysql none not null optional pass passwd \
    password placeholder postgres postgresql prod production pwd rabbitmq real redis required root rootpass rootpassword \
    sample secret secretkey staging test testing testkey testpass testpassword tests testsecret testtoken the token true \
    undefined unused user username value your yourpassword";
/// No word of a setting is longer.
const MAX_WORD_BYTES: usize = 24;
/// A shorter piece cannot be told from a name.
const MIN_RANDOM_BYTES: usize = 8;

/// Whether `value` is a password that everybody knows, such as `postgres`, `test-secret-key` or `xxxxxxxx`.
pub fn is_stock(value: &str) -> bool {
    is_repetitive(value.as_bytes()) || pieces(value).all(is_stock_word)
}

fn is_stock_word(piece: &str) -> bool {
    let word = piece.trim_end_matches(|c: char| c.is_ascii_digit());
    let number = &piece[word.len()..];
    let is_listed = STOCK_WORDS
        .split_whitespace()
        .any(|stock| stock.eq_ignore_ascii_case(word));
    (word.is_empty() || is_listed) && "1234".starts_with(number)
}

/// Whether one character, or runs such as `0000` and `xxxx`, make up most of `value`.
pub fn is_repetitive(value: &[u8]) -> bool {
    let mut counts = [0; 256];
    for &byte in value {
        counts[usize::from(byte)] += 1;
    }
    let repeats = value.windows(2).filter(|pair| pair[0] == pair[1]).count();
    counts
        .into_iter()
        .chain([repeats])
        .any(|count| count * 2 > value.len())
}

/// Whether `value` is made of words and small numbers, as `eu-west-1` and `x86_64-unknown-linux-gnu` are.
pub fn is_wordy(value: &str) -> bool {
    let has_letters = value.chars().any(char::is_alphabetic);
    if has_letters {
        pieces(value).all(is_word)
    } else {
        // A version, a date or an address.
        pieces(value).all(|number| number.len() <= 5)
    }
}

fn is_word(piece: &str) -> bool {
    let digits = piece.bytes().filter(u8::is_ascii_digit).count();
    let capitals = piece.chars().skip(1).filter(|c| c.is_uppercase()).count();
    let has_lowercase = piece.chars().any(char::is_lowercase);
    // A short name may have any case, as `MiniLM` has.
    let has_plain_case =
        piece.len() < MIN_RANDOM_BYTES || !has_lowercase || capitals * 4 <= piece.len();
    piece.len() <= MAX_WORD_BYTES && digits <= 2 && has_plain_case
}

/// Whether `value` has a stretch of letters and digits that looks drawn by chance.
pub fn has_random_piece(value: &str) -> bool {
    pieces(value).any(is_random)
}

fn is_random(piece: &str) -> bool {
    let bytes = piece.as_bytes();
    let changes = bytes.windows(2).filter(|pair| {
        pair[0].is_ascii_digit() != pair[1].is_ascii_digit()
            || (pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase())
    });
    let changes = changes.count();
    let is_jumbled = bytes.len() >= MIN_RANDOM_BYTES && changes * 3 >= bytes.len();
    let is_long_and_mixed = bytes.len() >= 16 && changes >= 2 && !is_word(piece);
    is_jumbled || is_long_and_mixed
}

fn pieces(value: &str) -> impl Iterator<Item = &str> {
    value
        .split(|c: char| !c.is_alphanumeric())
        .filter(|piece| !piece.is_empty())
}
