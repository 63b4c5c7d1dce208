on run {workerCommand, tabName}
  tell application id "com.googlecode.iterm2"
    if (count of windows) is 0 then
      set opened to (create window with default profile command workerCommand)
    else
      tell current window to set opened to (create tab with default profile command workerCommand)
    end if
    set name of current session of opened to tabName
  end tell
end run
