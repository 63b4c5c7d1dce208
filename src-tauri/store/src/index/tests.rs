use super::{FILE, Query};
use crate::{Batch, Store};
use banyan_protocol::{Content, Event, EventBody, Mail, MailId, Sender};
use std::time::Duration;

struct Journal {
    folder: tempfile::TempDir,
    store: Store,
}

impl Journal {
    async fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { store: Store::open(folder.path(), |cause| panic!("{cause:?}")).await.unwrap(), folder }
    }

    async fn say(&self, session: &str, texts: &[impl AsRef<str>]) {
        let mut batch = Batch::default();
        for (seq, text) in (self.store.head(&session.into()).await.unwrap().0 + 1..).zip(texts) {
            let mail = Mail { id: MailId::random(), from: Sender::User, content: vec![Content::text(text.as_ref())] };
            let body = EventBody::MailRead { mail, additions: Vec::new() };
            batch.event(&Event { session: session.into(), seq, run: session.into(), at: 7, body, clipped: false });
        }
        self.store.append(batch, || ());
        self.store.flush().await;
    }

    /// Each hit's excerpt, with its matches in brackets.
    async fn find(&self, query: &str) -> Vec<String> {
        let mut index = self.store.index().await.unwrap();
        while index.catch_up(Duration::from_nanos(1)).await.unwrap() > 0 {}
        let Some(query) = Query::parse(query) else { return Vec::new() };
        let found = index.search(&query, 10).await.unwrap().into_iter().map(|found| found.excerpt.into_iter());
        found.map(|line| line.map(|it| if it.matched { format!("[{}]", it.text) } else { it.text }).collect()).collect()
    }
}

#[tokio::test]
async fn any_part_of_a_chinese_sentence_is_found() {
    let journal = Journal::new().await;
    journal.say("a", &["请审查支付模块API的代码", "支持付款"]).await;
    assert_eq!(journal.find("支付").await, ["请审查[支付]模块API的代码"]);
    assert_eq!(journal.find("模块api的").await, ["请审查支付[模块API的]代码"]);
    assert_eq!(journal.find("代码 审查支").await, ["请[审查支]付模块API的[代码]"]);
    assert_eq!(journal.find("付").await, ["支持[付]款", "请审查支[付]模块API的代码"]);
    assert_eq!(journal.find("码").await, ["请审查支付模块API的代[码]"]);
    assert_eq!(journal.find("付支").await, [""; 0]);
}

#[tokio::test]
async fn whole_words_come_before_beginnings_and_quotes_make_a_phrase() {
    let journal = Journal::new().await;
    journal.say("a", &["The rate\n\n Limit", "limit the rate", "a rate_limiter", "ÜBER ΟΔΟΣ"]).await;
    let all = ["[limit] the [rate]", "The [rate] [Limit]", "a [rate]_[limit]er"];
    assert_eq!(journal.find("rate limit").await, all);
    assert_eq!(journal.find("\"rate limit\"").await, ["The [rate Limit]"]);
    assert_eq!(journal.find("über οδος").await, ["[ÜBER] [ΟΔΟΣ]"]);
}

#[tokio::test]
async fn operators_and_punctuation_are_plain_text() {
    let journal = Journal::new().await;
    journal.say("a", &["this AND NOT that", "see src/main.rs:12", "nul \0 byte"]).await;
    assert_eq!(journal.find("NOT (this*").await, ["[this] AND [NOT] that"]);
    assert_eq!(journal.find("main.rs:12").await, ["see src/[main.rs:12]"]);
    assert_eq!(journal.find("\0byte").await.len(), 1);
    for nothing in ["\"", "'; --", "terms:this", "^ NEAR(a b)", "🌳"] {
        assert_eq!(journal.find(nothing).await, [""; 0], "{nothing}");
    }
}

#[tokio::test]
async fn the_end_of_a_long_text_is_found_and_only_a_line_of_it_is_given() {
    let journal = Journal::new().await;
    let long = format!("{}needle{}", "草堆 ".repeat(100_000), " hay".repeat(100));
    journal.say("a", &[long.as_str(), "after the first batch"]).await;
    let [line] = &journal.find("needle").await[..] else { panic!("one hit") };
    assert!(line.starts_with('…') && line.contains("草堆 [needle] hay") && line.ends_with('…') && line.len() < 400);
    assert_eq!(journal.find("batch").await.len(), 1);
}

#[tokio::test]
async fn a_deleted_session_leaves_the_index_and_the_next_one_takes_its_row_ids() {
    let journal = Journal::new().await;
    journal.say("a", &["kept word"]).await;
    journal.say("b", &["secret word", "another secret"]).await;
    assert_eq!(journal.find("secret").await.len(), 2);
    journal.store.delete(&"b".into()).await;
    let rows = sqlx::query_scalar::<_, i64>("SELECT count(*) FROM said('secret')");
    assert_eq!(rows.fetch_one(&mut journal.store.index().await.unwrap().connection).await.unwrap(), 0);

    journal.say("c", &["fresh word"]).await;
    assert_eq!(journal.find("word").await, ["fresh [word]", "kept [word]"]);
    assert_eq!(journal.find("secret").await, [""; 0]);
}

#[tokio::test]
async fn an_index_that_is_deleted_damaged_or_ahead_of_the_journal_is_built_anew() {
    let journal = Journal::new().await;
    journal.say("a", &["one word"]).await;
    let file = journal.folder.path().join(FILE);
    assert!(!file.exists(), "writing must not touch the index");
    assert_eq!(journal.find("word").await, ["one [word]"]);
    std::fs::remove_file(&file).unwrap();
    assert_eq!(journal.find("word").await, ["one [word]"]);
    std::fs::write(&file, [7; 8192]).unwrap();
    assert_eq!(journal.find("word").await, ["one [word]"]);

    let later = Journal::new().await;
    later.say("a", &["one word", "lost word"]).await;
    assert_eq!(later.find("word").await.len(), 2);
    std::fs::copy(later.folder.path().join(FILE), &file).unwrap();
    journal.say("b", &["new word"]).await;
    assert_eq!(journal.find("word").await, ["new [word]", "one [word]"]);
    assert_eq!(journal.find("lost").await, [""; 0]);
}
