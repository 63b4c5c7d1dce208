//! What a remote's address says about its host, and that host's page for opening a pull request.

use url::Url;

/// Hosts refuse a request line of more than 8 kB.
const MAX_PAGE_BYTES: usize = 7_500;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    GitHub,
    GitLab,
    Bitbucket,
    Gitea,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Address {
    pub host: String,
    /// Like `owner/name`.
    pub path: String,
    /// The scheme and the port of the host's pages. An ssh address does not tell them.
    web: Option<(String, Option<u16>)>,
}

/// What a compare page is for.
pub(super) struct Comparison<'a> {
    pub head: &'a Address,
    pub branch: &'a str,
    pub target: &'a Address,
    pub base: &'a str,
}

impl Address {
    /// `None` for a folder, and for an address that no host would give.
    pub fn parse(address: &str) -> Option<Self> {
        let url = match address.split_once(':') {
            Some(_) if address.contains("://") => Url::parse(address).ok()?,
            // One letter is a drive.
            Some((host, path)) if host.len() > 1 && !host.contains(['/', '\\']) => {
                Url::parse(&format!("ssh://{host}/{path}")).ok()?
            }
            _ => return None,
        };
        let (host, path) = (url.host_str()?.to_lowercase(), url.path().trim_matches('/').trim_end_matches(".git"));
        let is_plain = |part: &str| {
            !part.starts_with('-') && part.chars().all(|it| it.is_ascii_alphanumeric() || "-_.~/".contains(it))
        };
        let web = matches!(url.scheme(), "http" | "https").then(|| (url.scheme().to_owned(), url.port()));
        (is_plain(&host) && is_plain(path) && path.contains('/')).then(|| Self::new(&host, path, web))
    }

    fn new(host: &str, path: &str, web: Option<(String, Option<u16>)>) -> Self {
        let host = match host {
            "ssh.github.com" | "www.github.com" => "github.com",
            "altssh.gitlab.com" | "www.gitlab.com" => "gitlab.com",
            other => other,
        };
        Self { host: host.into(), path: path.into(), web }
    }

    /// Its host may be an alias from ssh's configuration.
    pub fn is_ssh(&self) -> bool {
        self.web.is_none()
    }

    /// `real` is the host that ssh connects to. That may be a gateway, so a name that the web could know stays.
    pub fn behind_alias(self, real: &str) -> Self {
        let real = Self::new(real, &self.path, None);
        if real.is_public() || !self.host.contains('.') { real } else { self }
    }

    /// Its name leaves no doubt about its kind.
    pub fn is_public(&self) -> bool {
        ["github.com", "gitlab.com", "bitbucket.org", "codeberg.org"].contains(&self.host.as_str())
    }

    /// A guess from the host's name.
    pub fn kind(&self) -> Option<Kind> {
        self.host.split(['.', '-']).find_map(|word| match word {
            "github" | "ghe" => Some(Kind::GitHub),
            "gitlab" => Some(Kind::GitLab),
            "bitbucket" if self.is_public() => Some(Kind::Bitbucket),
            "gitea" | "forgejo" | "codeberg" => Some(Kind::Gitea),
            _ => None,
        })
    }

    pub fn owner(&self) -> &str {
        self.path.split('/').next().unwrap_or_default()
    }

    fn page(&self, below: &str) -> Option<Url> {
        let (scheme, port) = self.web.as_ref().map_or(("https", None), |(scheme, port)| (scheme, *port));
        let mut url = Url::parse(&format!("{scheme}://{}/{}", self.host, self.path)).ok()?;
        url.set_port(port).ok()?;
        url.path_segments_mut().ok()?.extend(below.split('/'));
        Some(url)
    }

    /// The first link to this host in what it printed during a push. Most name their compare page there.
    pub fn link_in(&self, printed: &str) -> Option<String> {
        let words = printed.lines().filter_map(|line| line.strip_prefix("remote:")).flat_map(str::split_whitespace);
        let is_own = |url: &Url| matches!(url.scheme(), "http" | "https") && url.host_str() == Some(&self.host);
        words.flat_map(Url::parse).find(is_own).map(String::from)
    }
}

impl Comparison<'_> {
    /// The branch as GitHub and Gitea name it.
    pub fn qualified_branch(&self) -> String {
        if self.head.path == self.target.path {
            self.branch.to_owned()
        } else {
            format!("{}:{}", self.head.owner(), self.branch)
        }
    }

    /// With the form filled in, where the host allows that. A description that is too long loses its last lines.
    pub fn page(&self, kind: Kind, title: &str, description: &str) -> Option<String> {
        let Self { head, branch, target, base } = *self;
        let compare = || target.page(&format!("compare/{base}...{}", self.qualified_branch()));
        let (url, fixed, text_fields) = match kind {
            Kind::GitHub | Kind::Gitea => (compare()?, vec![("expand", "1")], Some(["title", "body"])),
            Kind::GitLab => (
                head.page("-/merge_requests/new")?,
                vec![("merge_request[source_branch]", branch), ("merge_request[target_branch]", base)],
                Some(["merge_request[title]", "merge_request[description]"]),
            ),
            Kind::Bitbucket => (head.page("pull-requests/new")?, vec![("source", branch), ("dest", base)], None),
        };
        let page = |description: &str| {
            let texts = text_fields.into_iter().flatten().zip([title, description]).filter(|(_, it)| !it.is_empty());
            let mut url = url.clone();
            url.query_pairs_mut().extend_pairs(&fixed).extend_pairs(texts);
            String::from(url)
        };
        let start = &description[..description.floor_char_boundary(MAX_PAGE_BYTES)];
        let shorter = std::iter::successors(Some(start), |text| Some(text.rsplit_once('\n')?.0));
        shorter.map(page).find(|page| page.len() <= MAX_PAGE_BYTES).or_else(|| Some(page("")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn page(head: &str, target: &str, description: &str) -> String {
        let [head, target] = [head, target].map(|address| Address::parse(address).unwrap());
        let comparison = Comparison { head: &head, branch: "fix/#1", target: &target, base: "main" };
        comparison.page(target.kind().unwrap(), "", description).unwrap()
    }

    #[test]
    fn every_spelling_of_an_address_names_the_same_repository() {
        for spelling in [
            "git@github.com:acme/shop.git",
            "github.com:/acme/shop",
            "ssh://git@ssh.github.com:443/acme/shop.git",
            "https://user:token@GitHub.com/acme/shop/",
            "git://github.com/acme/shop.git",
        ] {
            let address = Address::parse(spelling).unwrap();
            assert_eq!((address.host.as_str(), address.path.as_str()), ("github.com", "acme/shop"), "{spelling}");
        }
    }

    #[test]
    fn a_folder_has_no_host() {
        for folder in ["/srv/shop.git", "../a:b/shop", r"C:\code\shop", "file:///srv/a/shop.git", "-oProxy=x:a/b"] {
            assert_eq!(Address::parse(folder), None, "{folder}");
        }
    }

    #[test]
    fn an_alias_gives_way_to_its_host_but_a_name_not_to_its_gateway() {
        let host = |address: &str, real: &str| Address::parse(address).unwrap().behind_alias(real).host;
        assert_eq!(host("work:acme/shop", "git.example.com"), "git.example.com");
        assert_eq!(host("git@github.com-work:acme/shop", "ssh.github.com"), "github.com");
        assert_eq!(host("git@git.example.com:acme/shop", "gateway.example.com"), "git.example.com");
    }

    #[test]
    fn each_host_has_its_own_page() {
        assert_eq!(
            page("git@github.com:me/shop", "https://me:token@github.com/acme/shop", "a&b"),
            "https://github.com/acme/shop/compare/main...me:fix/%231?expand=1&body=a%26b"
        );
        let nested = "http://gitlab.example.com:8080/a/b/shop.git";
        assert_eq!(
            page(nested, nested, ""),
            "http://gitlab.example.com:8080/a/b/shop/-/merge_requests/new\
             ?merge_request%5Bsource_branch%5D=fix%2F%231&merge_request%5Btarget_branch%5D=main"
        );
        let bitbucket = "ssh://git@bitbucket.org:22/acme/shop.git";
        assert_eq!(
            page(bitbucket, bitbucket, "text"),
            "https://bitbucket.org/acme/shop/pull-requests/new?source=fix%2F%231&dest=main"
        );
    }

    #[test]
    fn a_long_description_is_cut_at_a_line() {
        let page = page("git@github.com:a/b", "git@github.com:a/b", &"一行 line\n".repeat(5000));
        assert!((7_000..=MAX_PAGE_BYTES).contains(&page.len()) && page.ends_with("line"), "{page}");
    }
}
