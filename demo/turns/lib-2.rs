/// The seconds in a duration such as `90s`, `5m` or `1h30m`.
pub fn parse(text: &str) -> Option<u64> {
    let mut total: u64 = 0;
    for part in text.split_inclusive(char::is_alphabetic) {
        let unit = part.chars().last()?;
        let number: u64 = part.strip_suffix(unit)?.parse().ok()?;
        total += number * seconds_in(unit)?;
    }
    (!text.is_empty()).then_some(total)
}

fn seconds_in(unit: char) -> Option<u64> {
    match unit {
        's' => Some(1),
        'm' => Some(60),
        'h' => Some(3600),
        _ => None,
    }
}
