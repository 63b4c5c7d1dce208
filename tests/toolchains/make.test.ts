import { expect, test } from "../support";
import { expectTruthfulCopy } from "./steps";

test("make: a copy starts from the user's objects, and rebuilds what it changes", async ({
  banyan,
  model,
  project,
}) => {
  project.commit({
    ".gitignore": "*.o\n/check\n",
    Makefile: "test: check\n\t./check\ncheck: check.o add.o\n.PHONY: test\n",
    "add.c": "int add(int a, int b) { return a + b; }\n",
    "check.c": `#include <stdio.h>
int add(int, int);
int main(void) { printf("sum %d\\n", add(2, 3)); return add(2, 3) != 5; }
`,
  });

  const { first } = await expectTruthfulCopy(banyan, model, {
    command: "make test",
    mistake: ["add.c", "a + b", "a - b"],
    passed: /sum 5/,
    failed: /sum -1.*Error 1/s,
  });

  expect(first).not.toContain("cc ");
});
