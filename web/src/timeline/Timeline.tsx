import { Empty } from "../ui/Query";

export function Timeline() {
  return <Empty title="Timeline" />;
}
