use timespan::parse;

#[test]
fn parts_add_up() {
    assert_eq!(parse("1h30m"), Some(5400));
    assert_eq!(parse("1h1m1s"), Some(3661));
}
