
#[test]
fn too_long_is_none() {
    assert_eq!(parse("18446744073709551615h"), None);
    assert_eq!(parse("18446744073709551615s1s"), None);
}
