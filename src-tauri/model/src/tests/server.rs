//! A loopback server whose every answer the test writes by hand.

use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpSocket, TcpStream},
};

pub struct Server(TcpListener);

pub struct Request {
    /// In lower case.
    pub head: String,
    pub body: String,
    stream: BufReader<TcpStream>,
}

/// A port that is ours, but refuses connections until it listens.
pub fn reserve() -> (TcpSocket, String) {
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let url = format!("http://{}", socket.local_addr().unwrap());
    (socket, url)
}

impl Server {
    pub fn start() -> (Self, String) {
        let (socket, url) = reserve();
        (Self::on(socket), url)
    }

    pub fn on(socket: TcpSocket) -> Self {
        Self(socket.listen(16).unwrap())
    }

    pub async fn next(&self) -> Request {
        let mut stream = BufReader::new(self.0.accept().await.unwrap().0);
        let mut head = String::new();
        while stream.read_line(&mut head).await.unwrap() > 2 {}
        let head = head.to_lowercase();
        let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")).unwrap().parse().unwrap();
        let mut body = vec![0; length];
        stream.read_exact(&mut body).await.unwrap();
        Request { head, body: String::from_utf8(body).unwrap(), stream }
    }
}

impl Request {
    /// `headers` are whole lines. The body ends when the request is dropped.
    pub async fn answer(mut self, status: u16, headers: &str, body: &str) -> Self {
        let response = format!("HTTP/1.1 {status} Scripted\r\nconnection: close\r\n{headers}\r\n{body}");
        self.stream.write_all(response.as_bytes()).await.unwrap();
        self
    }
}
