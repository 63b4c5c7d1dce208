import { Pending } from "../controls/Placeholder";
import { contributions } from "./features";

export function App({ failure }: { failure?: string }) {
  if (failure) return <Pending error={failure} />;
  return contributions("Overlay").map(({ key, Part }) => <Part key={key} />);
}
