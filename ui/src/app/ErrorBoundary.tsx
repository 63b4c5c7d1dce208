import { Component, type ReactNode } from "react";
import { Pending } from "../controls/Placeholder";
import { messageOf } from "../engine/client";

/** Keeps a fault in one part from blanking the whole window, since the user may still need to stop or answer an agent. */
export class ErrorBoundary extends Component<{ children: ReactNode }, { error?: string }> {
  state: { error?: string } = {};

  static getDerivedStateFromError(error: unknown) {
    return { error: messageOf(error) };
  }

  render() {
    const { error } = this.state;
    return error === undefined ? (
      this.props.children
    ) : (
      <Pending error={error} reload={() => this.setState({ error: undefined })} />
    );
  }
}
