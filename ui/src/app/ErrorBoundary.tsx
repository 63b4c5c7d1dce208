import { Component, type ReactNode } from "react";
import { Button } from "../controls/Button";
import { Pending } from "../controls/Placeholder";
import { messageOf } from "../engine/client";
import { common } from "../text/strings";

interface Props {
  /** For an overlay, which has no pane of its own to show a fault in. */
  asBanner?: boolean;
  children: ReactNode;
}

/** Keeps a fault in one part from blanking the whole window, since the user may still need to stop or answer an agent. */
export class ErrorBoundary extends Component<Props, { error?: string }> {
  state: { error?: string } = {};

  static getDerivedStateFromError(error: unknown) {
    return { error: messageOf(error) };
  }

  render() {
    const { error } = this.state;
    if (error === undefined) return this.props.children;
    const retry = () => this.setState({ error: undefined });
    if (!this.props.asBanner) return <Pending error={error} reload={retry} />;
    return (
      <div className="banner row" role="alert">
        <b>{common.cannotShow}</b>
        <span className="grow truncate">{error}</span>
        <Button onClick={retry}>{common.tryAgain}</Button>
      </div>
    );
  }
}
