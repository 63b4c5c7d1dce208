import { Circle, CircleCheck, CircleDot } from "lucide-react";
import { createElement } from "react";
import type { Todo } from "../protocol";
import { t } from "./strings";

const ICONS = { pending: Circle, in_progress: CircleDot, completed: CircleCheck };

function TodoLine({ todo }: { todo: Todo }) {
  const Icon = ICONS[todo.status];
  return (
    <li data-status={todo.status}>
      <Icon role="img" aria-label={t.todoStates[todo.status]} />
      {(todo.status === "in_progress" && todo.active_form) || todo.content}
    </li>
  );
}

export function TodoList({ todos }: { todos: Todo[] }) {
  return createElement("ul", { className: "todos" }, ...todos.map((todo) => createElement(TodoLine, { todo })));
}
