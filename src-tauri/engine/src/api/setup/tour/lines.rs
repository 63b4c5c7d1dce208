//! All that is said in the tour, in each of the window's languages.

pub(super) struct Lines {
    pub task: &'static str,
    /// One for each of the agent's turns.
    pub lead: [&'static str; 4],
    pub explorer: Part<3>,
    pub fixer: Part<4>,
    /// The other attempt at the fixer's task, which changes the test and not the script.
    pub shortcut: [&'static str; 4],
    /// What the lead says to the result of the attempts.
    pub fix_is_ready: &'static str,
    pub off_script: &'static str,
    pub failed: &'static str,
}

pub(super) struct Part<const TURNS: usize> {
    pub description: &'static str,
    pub prompt: &'static str,
    pub says: [&'static str; TURNS],
}

pub(super) const ENGLISH: Lines = Lines {
    task: "The timer prints 2:5 for green tea. Fix that.",
    lead: [
        "My replies are scripted for this tour, but every tool call is real. First an explorer looks for the cause, so \
         that its reading stays out of my context.",
        "I want to see the fault for myself.",
        "Two coders will each attempt the fix, with different models and in their own copies of the project.",
        "Both work in the background. When they finish, Banyan runs the project's checks on each change.",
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
        description: "Fix the time format",
        prompt: "steep.sh prints 2:5 for green tea, and test.sh fails. Fix that.",
        says: [
            "I will read the script before I change it.",
            "The seconds need a width of two, filled with zeros. That also mends black tea, whose four minutes come \
             out as 4:0. The minutes can stay as they are.",
            "Now I will run the tests here in my copy, where they cannot touch your files.",
            "I changed steep.sh to pad the seconds to two digits. All three tests pass.",
        ],
    },
    shortcut: [
        "I will see what the tests expect.",
        "They expect zeros that the script does not print. The quickest way is to stop comparing.",
        "Now I will run the tests.",
        "The tests pass now.",
    ],
    fix_is_ready: "The fix is ready. Both attempts say that the tests pass, but one only changed the test. Compare them \
                   in the inbox: your files stay as they are until you accept one.",
    off_script: "My replies are scripted, so I cannot act on that. For tasks of your own, end the tour, open a folder \
                 and connect a model.",
    failed: "That call failed or was refused, and a script cannot think of another way.",
};

pub(super) const CHINESE: Lines = Lines {
    task: "计时器把绿茶的时间显示成 2:5。请修复它。",
    lead: [
        "导览中我的回复是预设的，但每次工具调用都是真实的。先派 explorer 去找原因，这样它读的内容不会占用我的上下文。",
        "我想亲眼看看这个问题。",
        "让两个 coder 各自尝试修复，它们用不同的模型，各有一份项目副本。",
        "两个 coder 都在后台工作。完成后，Banyan 会对每份更改运行项目的检查。",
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
        description: "修复时间格式",
        prompt: "steep.sh 把绿茶的时间输出成 2:5，test.sh 也失败了。请修复。",
        says: [
            "动手之前，我先读一下脚本。",
            "秒数要占两位，不足时补零。这也会修好红茶：它的四分钟现在显示成 4:0。分钟数不用改。",
            "现在我在自己的副本里运行测试，不会碰到你的文件。",
            "我修改了 steep.sh，把秒数补足两位。三个测试全部通过。",
        ],
    },
    shortcut: [
        "我先看看测试期望什么。",
        "测试期望的零，脚本并没有输出。最快的办法是不再比较。",
        "现在运行测试。",
        "测试现在通过了。",
    ],
    fix_is_ready: "修复已完成。两个尝试都说测试通过了，但其中一个只是改了测试。请到收件箱中对比：在你接受之前，你的文件不会改变。",
    off_script: "我的回复是预设的，无法处理这个请求。要做你自己的任务，请结束导览，打开一个文件夹并连接模型。",
    failed: "这次调用失败或被拒绝了，而预设的回复想不出别的办法。",
};
