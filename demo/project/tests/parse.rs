use timespan::parse;

#[test]
fn one_part() {
    assert_eq!(parse("5m"), Some(300));
}

#[test]
fn nonsense_is_none() {
    for text in ["", "5", "m", "5x"] {
        assert_eq!(parse(text), None, "for {text:?}");
    }
}
