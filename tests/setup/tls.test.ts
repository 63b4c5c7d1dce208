import { once } from "node:events";
import { type AddressInfo, connect } from "node:net";
import { pipeline } from "node:stream";
import { createServer } from "node:tls";
import { expect, test } from "../support";

const SELF_SIGNED =
  "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout key.pem -out cert.pem -subj /CN=test " +
  "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE";

test("a provider is reached over TLS only if the system trusts its certificate", async ({
  banyan,
  model,
  onTestFinished,
}) => {
  const { scratch } = banyan;
  expect((await banyan.program("openssl", SELF_SIGNED.split(" "), { cwd: scratch.root }).ended()).code).toBe(0);
  const front = createServer({ key: scratch.read("key.pem"), cert: scratch.read("cert.pem") }, (socket) => {
    pipeline(socket, connect(Number(new URL(model.url).port), "127.0.0.1"), socket, () => {});
  });
  onTestFinished(() => void front.close());
  await once(front.listen(0, "127.0.0.1"), "listening");
  banyan.env.ANTHROPIC_BASE_URL = `https://127.0.0.1:${(front.address() as AddressInfo).port}`;
  model.on("Hello", "Hi.");

  expect((await banyan.run("Hello")).stderr).toContain("certificate");
  expect(model.requests).toEqual([]);
  banyan.env.SSL_CERT_FILE = scratch.path("cert.pem");
  expect((await banyan.run("Hello")).stdout).toBe("Hi.\n");
});
