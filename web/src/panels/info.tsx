import { Empty } from "../ui/Query";

export function InfoPanel() {
  return <Empty title="InfoPanel" />;
}
