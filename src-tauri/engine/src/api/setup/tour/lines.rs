//! All that is said in the tour, in each of the window's languages.

pub(super) struct Lines {
    pub task: &'static str,
    /// One for each of the agent's turns.
    pub lead: [&'static str; 4],
    pub explorer: Part<3>,
    pub fixer: Part<4>,
    pub documenter: Part<4>,
    /// What the lead says to the last line of each coder.
    pub fix_is_ready: &'static str,
    pub list_is_ready: &'static str,
    pub off_script: &'static str,
    pub failed: &'static str,
}

pub(super) struct Part<const TURNS: usize> {
    pub description: &'static str,
    pub prompt: &'static str,
    pub says: [&'static str; TURNS],
}

pub(super) const ENGLISH: Lines = Lines {
    task: "The timer prints 2:5 for green tea. Fix that, and list the teas in the README.",
    lead: [
        "My replies are scripted for this tour, but every tool call is real. First an explorer looks for the cause, so \
         that its reading stays out of my context.",
        "I want to see the fault for myself.",
        "The two changes do not depend on each other, so two coders make them at once, each in its own copy of the \
         project.",
        "Both coders work in the background. Their changes will wait for your review.",
    ],
    explorer: Part {
        description: "Find the formatting",
        prompt: "Find where the steeping time is formatted.",
        says: [
            "I will search for whatever prints the time.",
            "There is one place, so I will read it.",
            "The last line of `steep.sh` prints the seconds with `%d`, which drops a leading zero.",
        ],
    },
    fixer: Part {
        description: "Pad the seconds",
        prompt: "Pad the seconds in steep.sh to two digits, then run test.sh.",
        says: [
            "I will read the script before I change it.",
            "The seconds need a width of two, filled with zeros. That also mends black tea, whose four minutes come \
             out as 4:0. The minutes can stay as they are.",
            "Now I will run the tests here in my copy, where they cannot touch your files.",
            "I changed steep.sh to pad the seconds to two digits. All three tests pass.",
        ],
    },
    documenter: Part {
        description: "List the teas",
        prompt: "Add a table of the teas and their steeping times to README.md.",
        says: [
            "The teas and their times are in the script.",
            "There are three. Now for what the README says so far.",
            "A table fits below the instructions.",
            "I added a table of the three teas and their times to README.md.",
        ],
    },
    fix_is_ready: "The fix is ready. Your files stay as they are until you accept it in the inbox.",
    list_is_ready: "The README change is ready, and waits in the inbox.",
    off_script: "My replies are scripted, so I cannot act on that. For tasks of your own, end the tour, open a folder \
                 and connect a model.",
    failed: "That call failed or was refused, and a script cannot think of another way.",
};

pub(super) const CHINESE: Lines = Lines {
    task: "计时器把绿茶的时间显示成 2:5。请修复它，并在 README 中列出各种茶。",
    lead: [
        "导览中我的回复是预设的，但每次工具调用都是真实的。先派 explorer 去找原因，这样它读的内容不会占用我的上下文。",
        "我想亲眼看看这个问题。",
        "这两处更改互不依赖，所以让两个 coder 同时动手，各用一份项目副本。",
        "两个 coder 都在后台工作，它们的更改会等你审查。",
    ],
    explorer: Part {
        description: "查找格式化代码",
        prompt: "找出冲泡时间是在哪里格式化的。",
        says: [
            "我先搜索输出时间的代码。",
            "只有一处，我来读一下。",
            "`steep.sh` 的最后一行用 `%d` 输出秒数，前面的零因此丢了。",
        ],
    },
    fixer: Part {
        description: "给秒数补零",
        prompt: "把 steep.sh 中的秒数补足两位，然后运行 test.sh。",
        says: [
            "动手之前，我先读一下脚本。",
            "秒数要占两位，不足时补零。这也会修好红茶：它的四分钟现在显示成 4:0。分钟数不用改。",
            "现在我在自己的副本里运行测试，不会碰到你的文件。",
            "我修改了 steep.sh，把秒数补足两位。三个测试全部通过。",
        ],
    },
    documenter: Part {
        description: "列出各种茶",
        prompt: "在 README.md 中加一张表，列出各种茶及其冲泡时间。",
        says: [
            "茶的种类和时间都在脚本里。",
            "一共三种。再看看 README 目前写了什么。",
            "表格可以放在使用说明下面。",
            "我在 README.md 中加了一张表，列出三种茶及其时间。",
        ],
    },
    fix_is_ready: "修复已完成。在你到收件箱中接受之前，你的文件不会改变。",
    list_is_ready: "README 的更改已完成，正在收件箱中等你审查。",
    off_script: "我的回复是预设的，无法处理这个请求。要做你自己的任务，请结束导览，打开一个文件夹并连接模型。",
    failed: "这次调用失败或被拒绝了，而预设的回复想不出别的办法。",
};
