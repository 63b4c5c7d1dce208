import { expect } from "vitest";
import type { Banyan } from "./banyan";

const P256 = "ec -pkeyopt ec_paramgen_curve:prime256v1";
const REQUEST =
  "req -x509 -nodes -keyout key.pem -out cert.pem -subj /CN=test " +
  "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE";

/** A certificate for 127.0.0.1. It is also left in the scratch folder, as `cert.pem` and `key.pem`. */
export async function selfSigned(banyan: Banyan, keyType = P256): Promise<{ key: string; cert: string }> {
  const { scratch } = banyan;
  const words = `${REQUEST} -newkey ${keyType}`.split(" ");
  expect((await banyan.program("openssl", words, { cwd: scratch.root }).ended()).code).toBe(0);
  return { key: scratch.read("key.pem"), cert: scratch.read("cert.pem") };
}
