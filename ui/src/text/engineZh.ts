// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are amounts in dollars
/** The keys are string literals of the Rust sources, and a test fails when one no longer is. */
export const zh = {
  messages: {
    // Why a run ended
    "Stopped by the user.": "已被用户停止。",
    "Stopped by its parent.": "已被上级智能体停止。",
    "Stopped by a hook.": "已被钩子停止。",
    "Stopped because the session ended.": "会话结束，已停止。",
    "Stopped, because agents were only answering each other.": "智能体只是在互相回复，已停止。",
    "Banyan ended while it worked.": "它还在工作时，Banyan 退出了。",
    "Banyan hit a bug in this run.": "Banyan 在这次运行中遇到了程序错误。",
    "It reached its limit of {} turns.": "已达到 {0} 轮的上限。",
    "It made no progress: {} turns in a row repeated earlier calls to {}.":
      "没有进展：连续 {0} 轮都在重复之前的 {1} 调用。",
    "Stopped, because the time budget is used up.": "时间预算已用完，已停止。",
    "The model writes its tool calls as text that Banyan cannot run. Check that its server has tool calling switched on for it, or choose another model.":
      "模型把工具调用写成了 Banyan 无法执行的文本。请确认服务端已为它启用工具调用，或改用其他模型。",
    "The model could not summarise the history ({}), which is unchanged. Choose a model with a larger context, or start a new session.":
      "模型未能总结历史记录（{0}），历史记录保持不变。请选择上下文更大的模型，或新建会话。",
    "The conversation has gone on since, so only the files come back.": "对话之后又有进展，因此只恢复文件。",
    "{} ({}) keeps its conversation and its copy, which you can discard.":
      "{0}（{1}）的对话和副本会保留，你可以丢弃其更改。",
    "It timed out.": "已超时。",
    "Exit code {}.": "退出码 {0}。",
    "It ended without an exit code.": "已结束，没有退出码。",
    "{} has used its budget of ${}.": "{0}已用完 ${1} 的预算。",
    "{} has used its budget of {} tokens.": "{0}已用完 {1} token 的预算。",
    "{} has used its budget of {} seconds.": "{0}已用完 {1} 秒的预算。",
    "{} has a budget of ${}, which cannot hold while the price of {} is unknown. Enter its price in the settings, or use a budget in tokens.":
      "{0}设有 ${1} 的预算，但 {2} 的价格未知，预算无法生效。请在设置中填写价格，或改用 token 预算。",
    "The model keeps returning nothing.": "模型多次返回空内容。",
    "The provider keeps pausing this turn.": "服务商多次暂停这一轮回复。",
    "Its replies keep hitting the model's output limit.": "它的回复多次达到模型的输出上限。",
    "The model declined this request. {}": "模型拒绝了这个请求。{0}",
    "The context is full, and compacting does not free enough ({}). Choose a model with a larger context, or start a new session.":
      "上下文已满，压缩后空间仍然不够（{0}）。请选择上下文更大的模型，或新建会话。",
    "{} is not connected, so nothing was sent. Connect it in Banyan's settings, or name another model as provider/id.":
      "{0} 未连接，因此没有发送任何内容。请在 Banyan 的设置中连接它，或以 provider/id 的形式指定其他模型。",
    "{} is not connected, so nothing was sent. If `{}` is a gateway's own name for a model, put the gateway's provider before it, as in anthropic/{}.":
      "{0} 未连接，因此没有发送任何内容。如果 `{1}` 是网关自己的模型名，请在前面加上网关的服务商，例如 anthropic/{2}。",
    "Your ChatGPT plan is used in the background only with your consent. Give it in Settings, or with `banyan models login --background`.":
      "只有经你同意，才会在后台使用 ChatGPT 套餐。请在设置中允许，或运行 `banyan models login --background`。",
    "Every step failed. {}": "所有步骤都失败了。{0}",

    // Why a request is tried again
    "{} is limiting requests": "{0} 正在限流",

    // Notes in a transcript
    "Falling back from {} to {}. {}": "已从 {0} 改用备用模型 {1}。{2}",
    "Attached {}": "已附上 {0}",
    "@{} was not attached. {}": "未附上 @{0}。{1}",
    "The message had no room to attach {}.": "消息已满，未附上 {0}。",
    "Loaded {}": "已加载 {0}",
    "Used the skill {}": "已使用技能 {0}",
    "The instructions, skills and git status were reloaded.": "已重新加载指令、技能和 git 状态。",
    "This message was not sent: {}\n\n{}": "这条消息未发送：{0}\n\n{1}",
    "The reply hit the model's output limit.": "回复达到了模型的输出上限。",
    "The agent is repeating itself, and was told so.": "智能体在重复同样的操作，已提醒它。",
    "The provider refused the history ({}), so it is shortened.": "服务商拒绝了历史记录（{0}），因此将其缩短。",
    "There is nothing to compact yet.": "目前没有可压缩的内容。",
    "Nothing was compacted. {}": "未压缩任何内容。{0}",
    "A text was too long for the model, which got an excerpt and can read the rest in {}":
      "有一段文本对模型来说太长。模型只收到节选，其余内容可在 {0} 中读取",
    "The project's set-up command failed in this copy: {}": "项目的初始化命令在这份副本中失败了：{0}",
    "No trusted server is configured for {}.": "没有为 {0} 配置受信任的服务器。",
    "The workflow {} started as task {}.": "工作流 {0} 已作为任务 {1} 启动。",
    "Phase: {}": "阶段：{0}",

    // Why approval is needed
    "The rule {} asks about this.": "规则 {0} 要求先询问。",
    "A hook asks about this. {}": "有钩子要求先询问。{0}",
    "This command cannot be checked: {}.": "无法检查这条命令：{0}。",
    "Part of this command cannot be checked against the deny and ask rules.":
      "这条命令有一部分无法对照拒绝规则和询问规则检查。",
    "The command names {}, which a Read rule restricts.": "命令中提到了 {0}，它受 Read 规则限制。",
    "Which file `{}` means is not known before the command runs.": "命令运行前无法确定 `{0}` 指哪个文件。",
    "{} holds files that a rule covers, links that lead elsewhere, or odd names.":
      "{0} 中有受规则约束的文件、指向别处的链接或异常的文件名。",
    "git runs programs that a repository's configuration names, and this one is not trusted.":
      "git 会运行仓库配置中指定的程序，而这个仓库未受信任。",
    "Nothing keeps this command from {}: {}": "无法阻止这条命令{0}：{1}",
    "It writes to your repository, which is read-only in the sandbox.": "它会写入你的仓库，而仓库在沙箱中是只读的。",
    "It is a package registry, or your mirror of one. One rule allows them all.":
      "这是软件包源或你配置的镜像。一条规则即可全部允许。",
    "Settings that may hold deny rules cannot be read. {}.": "无法读取可能含有拒绝规则的设置。{0}。",
    "This script {}, and can start up to 1,000 agents.": "这个脚本{0}，最多可启动 1,000 个智能体。",
    "{} is outside the project.": "{0} 在项目之外。",
    "{} is protected: it configures tools that run programs.": "{0} 受保护：它配置的工具会运行程序。",
    "{} is a folder, and may hold links that lead elsewhere.": "{0} 是文件夹，其中可能有指向别处的链接。",
    "{} holds the whole project.": "{0} 包含整个项目。",
    "{} may hold files that a deny or ask rule covers.": "{0} 中可能有受拒绝规则或询问规则限制的文件。",
    "{} is on this computer or a private network.": "{0} 位于本机或内网。",

    // Why something that the user did was refused
    "No model is connected. Connect one in the app, or set ANTHROPIC_API_KEY or OPENAI_API_KEY.":
      "尚未连接模型。请在应用中连接，或设置 ANTHROPIC_API_KEY 或 OPENAI_API_KEY。",
    "There is no command /{}.{} To send this as text, put a space before the slash.":
      "没有 /{0} 这条命令。{1}如果要作为文本发送，请在斜杠前加一个空格。",
    "The agent has already read this message.": "智能体已经读过这条消息。",
    "This request is no longer waiting for an answer.": "这个请求已不再等待答复。",
    "This run was interrupted. Resume or stop it before compacting.": "这次运行已中断。请先继续或停止它，再压缩。",
    "ChatGPT did not sign you in: {}": "ChatGPT 登录未成功：{0}",
    "The browser did not answer within ten minutes.": "浏览器在十分钟内没有回应。",
    "You signed in, but Banyan was not allowed to use your ChatGPT plan.":
      "你已登录，但 Banyan 未获准使用你的 ChatGPT 套餐。",

    // Warnings that belong to no run
    "The login shell {} did not give its PATH, so commands may not find your tools.":
      "登录 shell {0} 没有给出 PATH，命令可能找不到你的工具。",
    "Changes to agents, skills and settings may go unnoticed until Banyan restarts: {}":
      "在 Banyan 重启之前，可能察觉不到智能体、技能和设置的改动：{0}",
    "The session is deleted, but some of its text may remain in Banyan's files: {}":
      "会话已删除，但部分文本可能仍留在 Banyan 的文件中：{0}",
    "Commands can read the API keys in Banyan's environment, which could not be hidden: {}":
      "未能隐藏 Banyan 环境变量中的 API 密钥，命令可以读到它们：{0}",
    "An interrupted accept or undo could not be taken back, so files may be half changed: {}":
      "未能撤回被中断的接受或撤销，文件可能只改了一半：{0}",
    "What an interrupted step changed cannot be undone: {}": "被中断的步骤所做的改动无法撤销：{0}",
    "The changes in an agent's copy cannot be offered for review again: {}": "智能体副本中的改动无法再次提交审阅：{0}",
    "What a hook changes cannot be undone: {}": "钩子所做的改动无法撤销：{0}",
    "The project's settings could not be reloaded: {}": "未能重新加载项目的设置：{0}",
    "Scheduled jobs cannot run: {}": "定时任务无法运行：{0}",
    "A scheduled job could not be started: {}": "未能启动定时任务：{0}",
    "A review decision from before a crash could not be completed: {}": "未能完成崩溃前的审阅决定：{0}",
    "Session {} could not be recovered: {}": "未能恢复会话 {0}：{1}",
    "What other Banyan processes do will not show here: {}": "其他 Banyan 进程的操作不会在这里显示：{0}",
    // A provider's name, and then why a request failed. It fits so much that it must come last.
    "{}: {}": "{0}: {1}",
  },
  phrases: {
    "Cannot reach {}: {}": "无法连接 {0}：{1}",
    "No answer from {}: {}": "{0} 没有响应：{1}",
    "The answer broke off: {}": "回复中断：{0}",
    "The answer broke off before its end": "回复在结束前中断",
    "The answer ended with `{}`": "回复以 `{0}` 结束",
    "It sent nothing but pings for {} seconds": "{0} 秒内只收到心跳",
    "The session": "此会话",
    "Agent {}": "智能体 {0} ",
    "changing the main checkout": "修改你的工作区",
    "changing the project": "修改项目",
    "reading files that are denied to Read": "读取 Read 规则禁止的文件",
    "reaching beyond the project": "触及项目之外",
    "is from a folder that is not trusted": "来自未受信任的文件夹",
    "was written by the lead": "由主智能体编写",
    "its syntax is not understood": "无法理解它的语法",
    "it has too many nested parts": "嵌套过多",
    "it is over 100,000 bytes long": "长度超过 100,000 字节",
    "it has over 200 parts": "组成部分超过 200 个",
    "it holds control characters": "含有控制字符",
    "it uses an expansion or a test that is not followed": "使用了无法分析的展开或条件测试",
    "it uses arithmetic or a coprocess": "使用了算术运算或协进程",
    "it defines a function": "定义了函数",
    "it changes folder in a loop": "在循环中切换目录",
    "it sets a variable that programs may read": "设置了程序可能读取的变量",
    "what it runs is only known once it starts": "启动后才能知道它运行什么",
    "a here-document joins lines": "here-document 中有续行",
    "it redirects to a computed descriptor": "重定向到计算得出的描述符",
    "it opens a network connection": "会打开网络连接",
  },
};
