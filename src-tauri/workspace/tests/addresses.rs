use banyan_workspace::addresses::is_private;

#[test]
fn private_ranges_are_told_from_public_ones() {
    let private = "0.0.0.0 10.1.2.3 100.64.0.1 127.0.0.2 169.254.1.1 172.31.0.1 192.168.1.1 255.255.255.255 \
            :: ::1 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:c0a8:101:: fd00::1 fe80::1";
    let public = "100.128.0.1 172.32.0.1 198.18.0.5 203.0.113.7 2001:db8::1 64:ff9b::cb00:7107";
    for (addresses, expected) in [(private, true), (public, false)] {
        for address in addresses.split_whitespace() {
            assert_eq!(is_private(address.parse().unwrap()), expected, "{address}");
        }
    }
}
