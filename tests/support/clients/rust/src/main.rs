//! FOLDER FILE: the `tensorflow` crate's loader, and the ids of the text in that file.
use tensorflow::{Graph, SavedModelBundle, SessionOptions, SessionRunArgs, Tensor};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().collect();
    let mut graph = Graph::new();
    let model = SavedModelBundle::load(&SessionOptions::new(), ["serve"], &mut graph, &arguments[1])?;
    let signature = model.meta_graph_def().get_signature("serving_default")?;
    let (input, output) = (signature.get_input("text")?.name(), signature.get_output("ids")?.name());

    let text = Tensor::new(&[1, 1]).with_values(&[std::fs::read_to_string(&arguments[2])?])?;
    let mut step = SessionRunArgs::new();
    step.add_feed(&graph.operation_by_name_required(&input.name)?, input.index, &text);
    let ids = step.request_fetch(&graph.operation_by_name_required(&output.name)?, output.index);
    model.session.run(&mut step)?;
    println!("{:?}", step.fetch::<i64>(ids)?.to_vec());
    Ok(())
}
